"""`--quantize int8-full`. Where 8-bit activations miss the limits, first the last layer gets 16, then all."""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf.export.fast_route import FastRoute
from edgeclf.export.files import ModelFile, missed
from edgeclf.integer.network import obstacle, trace
from edgeclf.network.fold import fold
from edgeclf.network.layers import Embedding
from edgeclf.network.quantize import calibrate, quantize
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.writers.arithmetic import full_integer_plan
from edgeclf.writers.formats import write_integer

_CALIBRATION_IDS, _CALIBRATION_ROWS = 300_000, (50, 2000)


def refusal(cause: str) -> EdgeclfError:
    return EdgeclfError(f"{cause}\nSo --quantize int8-full cannot write this model. Take int8.")


@dataclass(frozen=True)
class IntegerRoute(FastRoute):
    def __post_init__(self) -> None:
        if cause := obstacle(fold(self.network, every_bag=True)):
            raise refusal(cause)

    @property
    def faster_format(self) -> str:
        return "tflite"

    def quantized_file(self, format: str, kind: str) -> ModelFile:
        network = fold(self.network, every_bag=True)
        ids = self.reference.ids[: np.clip(_CALIBRATION_IDS // network.length, *_CALIBRATION_ROWS)]
        network = quantize(network, full_integer_plan(network, format), calibrate(network, ids))
        last, tables = (
            network.layers[-1].name,
            [each.name for each in network.layers if isinstance(each, Embedding)],
        )
        tried = set()
        for wide, change in (([], None), ([last], f"layer {last!r} has"), (tables, "all layers have")):
            if (content := write_integer(trace(network, ids, wide), format)) in tried:
                continue
            tried.add(content)
            file, misses = self.checked(format, kind, content, 100, 100)
            raised = (f"{change} 16-bit activations",) if change else ()
            file = replace(file, report=replace(file.report, raised_layers=raised))
            if not misses:
                return file
        raise missed(file, misses)
