"""The fast route, which writes a Network with edgeclf's own writers.

If plain int8 misses the accuracy limits, it raises the precision of one layer at a time, starting with the
layer that reduces the error most.
"""

from dataclasses import dataclass
from functools import cached_property

from edgeclf.export.routes.route import ModelFile, Route
from edgeclf.network import Network
from edgeclf.optimize.quantize.calibration import Calibration, calibrate
from edgeclf.optimize.quantize.plans import Plan, int8_percentages, more_exact_plans, quantize
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers.format import Format

_SEARCH_ROWS = 500


@dataclass(frozen=True)
class FastRoute(Route):
    network: Network

    def is_fastest(self, format: Format) -> bool:
        return format.is_fastest(self.network, self.target)

    def float_content(self, format: Format) -> bytes:
        return format.write(self.network)

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate(self.network, self.reference.ids)

    def _quantized(self, plan: Plan, mode: QuantizationMode) -> Network:
        return quantize(self.network, plan, self._calibration if mode.is_integer else {})

    def _error(self, format: Format, mode: QuantizationMode, plan: Plan) -> float:
        """Return how far the scores under a quantization plan are from Keras's, on a subset of the texts."""
        rows = self.reference.first(_SEARCH_ROWS)
        content = format.write(self._quantized(plan, mode))
        return rows.task.distance(rows.scores, format.run(content, rows.ids))

    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        plan = format.plan(self.network, mode, self.target)
        raised: dict[str, str] = {}  # the layers whose precision was raised, each with a description
        while True:
            file = self.write_and_check(format, mode, self._quantized(plan, mode), tuple(raised.values()))
            if not file.misses or not (plans := more_exact_plans(plan)):
                return file
            layer, plan = min(plans.items(), key=lambda item: self._error(format, mode, item[1]))
            in_fp16 = any(name == layer and encoding.bits == 16 for (name, _), encoding in plan.items())
            change = format.float16_storage if in_fp16 else "scales per channel and float arithmetic"
            raised[layer] = f"layer {layer!r} has {change}"

    def write_and_check(
        self, format: Format, mode: QuantizationMode, network: Network, raised: tuple[str, ...] = ()
    ) -> ModelFile:
        """Write and check a network that is already quantized."""
        weights, arithmetic = int8_percentages(network)
        content = format.write(network)
        return self.check_quantized(
            format, mode, content, int8_weights=weights, int8_arithmetic=arithmetic, raised_layers=raised
        )
