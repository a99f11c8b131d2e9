"""The route for `--quantize int8-full`, which quantizes both weights and activations.

If 8-bit activations miss the accuracy limits, it tries 16-bit ones in the last layer, and then in all layers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeclf.export.routes.fast import FastRoute
from edgeclf.export.routes.route import ModelFile
from edgeclf.network import Network
from edgeclf.network.layers import Embedding
from edgeclf.optimize.fold import fold
from edgeclf.optimize.quantize.calibration import Calibration, calibrate
from edgeclf.optimize.quantize.full_integer.conversion import trace, unsupported_reason
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers.format import Format

# Calibration uses about this many token ids, within these bounds on the number of texts.
_CALIBRATION_IDS, _CALIBRATION_ROWS = 300_000, (50, 2000)


def full_integer_error(cause: str) -> EdgeclfError:
    return EdgeclfError(f"{cause}\nint8-full cannot export this model. Use --quantize int8.")


@dataclass(frozen=True)
class FullIntegerRoute(FastRoute):
    def __post_init__(self) -> None:
        if cause := unsupported_reason(self._folded):
            raise full_integer_error(cause)

    def is_fastest(self, format: Format) -> bool:
        return False

    def notes(self, format: Format, content: bytes) -> list[str]:
        return format.full_integer_notes(content)

    @cached_property
    def _folded(self) -> Network:
        return fold(self.network, every_bag=True)

    @property
    def _calibration_ids(self) -> Array:
        return self.reference.ids[: np.clip(_CALIBRATION_IDS // self.network.length, *_CALIBRATION_ROWS)]

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate(self._folded, self._calibration_ids)

    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        assert format.write_full_integer, f"Export refuses {format.name} before it takes this route."
        network = quantize(self._folded, format.plan(self._folded, mode, self.target), self._calibration)
        last, tried = network.layers[-1].name, set()
        embeddings = [each.name for each in network.layers if isinstance(each, Embedding)]
        # Each attempt names the layers from which on the activations have 16 bits.
        for wide, change in (([], None), ([last], f"layer {last!r} has"), (embeddings, "all layers have")):
            if (content := format.write_full_integer(trace(network, self._calibration_ids, wide))) in tried:
                continue
            tried.add(content)
            raised = (f"{change} 16-bit activations",) if change else ()
            file = self.check_quantized(
                format, mode, content, int8_weights=100, int8_arithmetic=100, raised_layers=raised
            )
            if not file.misses:
                break
        return file
