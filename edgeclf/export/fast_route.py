"""The files of a Network. Where plain int8 misses the limits, the costliest layers get more bits."""

from dataclasses import dataclass, replace
from functools import cached_property

from edgeclf.export.check import run_file
from edgeclf.export.files import ModelFile, Route, missed
from edgeclf.network.layers import Network
from edgeclf.network.quantize import Calibration, Plan, calibrate, int8_share, quantize
from edgeclf.network.rounding import Encoding
from edgeclf.writers.arithmetic import faster_format, int8_plan
from edgeclf.writers.formats import write

_SEARCH_ROWS = 500


@dataclass(frozen=True)
class FastRoute(Route):
    network: Network

    @property
    def faster_format(self) -> str:
        return faster_format(self.network, self.device)

    def float_content(self, format: str) -> bytes:
        return write(self.network, format)

    def quantized_file(self, format: str, kind: str) -> ModelFile:
        if kind == "int8":
            return self._int8_file(format)
        plan = first_plan(self.network, format, kind, self.device)
        file, misses = self.attempt(format, "fp16", quantize(self.network, plan, {}))
        if misses:
            raise missed(file, misses)
        return file

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate(self.network, self.reference.ids)

    def _int8_file(self, format: str) -> ModelFile:
        plan, calibration = int8_plan(self.network, format, self.device), self._calibration
        raised: dict[str, str] = {}
        while True:
            file, misses = self.attempt(format, "int8", quantize(self.network, plan, calibration))
            file = replace(file, report=replace(file.report, raised_layers=tuple(raised.values())))
            if not misses:
                return file
            options = _better_plans(plan)
            if not options:
                raise missed(file, misses)
            rows = self.reference.first(_SEARCH_ROWS)
            errors = {
                layer: rows.error(
                    run_file(format, write(quantize(self.network, better, calibration), format), rows.ids)
                )
                for layer, better in options.items()
            }
            layer = min(errors, key=errors.__getitem__)
            plan = options[layer]
            in_fp16 = any(name == layer and encoding.bits == 16 for (name, _), encoding in plan.items())
            change = "float16 weights" if in_fp16 else "scales per channel and float arithmetic"
            raised[layer] = f"layer {layer!r} has {change}"

    def attempt(self, format: str, name: str, network: Network) -> tuple[ModelFile, list[str]]:
        share = int8_share(network)
        return self.checked(format, name, write(network, format), 100 * share.weights, 100 * share.arithmetic)


def first_plan(network: Network, format: str, kind: str, device: str) -> Plan:
    if kind == "int8":
        return int8_plan(network, format, device)
    return {(layer.name, field): Encoding(bits=16) for layer, field, _ in network.weights()}


def _better_plans(plan: Plan) -> dict[str, Plan]:
    """For each layer, the plan with that layer one step more exact, as long as some int8 is left."""
    options = {}
    for layer in dict.fromkeys(name for (name, _), encoding in plan.items() if encoding.bits < 16):
        matrices = [matrix for matrix in plan if matrix[0] == layer]
        finest_int8 = all(plan[matrix] == Encoding() for matrix in matrices)
        better = plan | dict.fromkeys(matrices, Encoding(bits=16) if finest_int8 else Encoding())
        if any(encoding.bits < 16 for encoding in better.values()):
            options[layer] = better
    return options
