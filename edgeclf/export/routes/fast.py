"""The files of a Network. Where plain int8 misses the limits, the layers that lose most get more bits."""

from dataclasses import dataclass
from functools import cached_property

from edgeclf.export.routes.route import ModelFile, Route
from edgeclf.metrics.classification import moved_probability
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

    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        plan, rows = format.plan(self.network, mode, self.target), self.reference.first(_SEARCH_ROWS)
        raised: dict[str, str] = {}
        while True:
            file = self.attempt(format, mode, self._quantized(plan, mode), tuple(raised.values()))
            if not file.misses or not (plans := more_exact_plans(plan)):
                return file
            errors = {
                layer: moved_probability(
                    rows.scores, format.run(format.write(self._quantized(each, mode)), rows.ids)
                )
                for layer, each in plans.items()
            }
            layer = min(errors, key=errors.__getitem__)
            plan = plans[layer]
            in_fp16 = any(name == layer and encoding.bits == 16 for (name, _), encoding in plan.items())
            change = "float16 weights" if in_fp16 else "scales per channel and float arithmetic"
            raised[layer] = f"layer {layer!r} has {change}"

    def attempt(
        self, format: Format, mode: QuantizationMode, network: Network, raised: tuple[str, ...] = ()
    ) -> ModelFile:
        """Write and check a network that is already quantized."""
        weights, arithmetic = int8_percentages(network)
        content = format.write(network)
        return self.checked(
            format, mode, content, int8_weights=weights, int8_arithmetic=arithmetic, raised_layers=raised
        )
