"""Model files that have passed the check. Where plain int8 does not, the costliest layers get more."""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf.bench.statistics import compare
from edgeclf.export.check import FLOAT_TOLERANCE, Limits, Reference, run_file
from edgeclf.export.report import FileReport
from edgeclf.network.layers import Network
from edgeclf.network.quantize import Calibration, Plan, int8_share, quantize
from edgeclf.network.rounding import Encoding
from edgeclf.runtime.errors import LimitError
from edgeclf.writers.arithmetic import int8_plan
from edgeclf.writers.formats import write

_FLOAT_ROWS = 1000
_SEARCH_ROWS = 500


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    report: FileReport


def float_file(network: Network, format: str, reference: Reference, edges: Reference) -> ModelFile:
    content, reference = write(network, format), reference.first(_FLOAT_ROWS)
    check, on_edges = (
        compare(rows.scores, run_file(format, content, rows.ids), rows.truth) for rows in (reference, edges)
    )
    difference = float(np.max([check.max_difference, on_edges.max_difference]))
    if not difference <= FLOAT_TOLERANCE:
        raise LimitError(
            f"The float32 {format} file differs from Keras by {difference:.2g}, above {FLOAT_TOLERANCE:g}.\n"
            "Nothing was written. Either the model magnifies rounding errors, or this is a fault in edgeclf."
        )
    return ModelFile(
        content, FileReport(format, "none", len(content), replace(check, max_difference=difference))
    )


@dataclass(frozen=True)
class Quantizer:
    network: Network
    reference: Reference
    limits: Limits
    calibration: Calibration

    def fp16_file(self, format: str) -> ModelFile:
        plan = {(layer.name, field): Encoding(bits=16) for layer, field, _ in self.network.weights()}
        file, misses = self._attempt(format, "fp16", plan)
        if misses:
            raise _missed(file, misses, "--quantize none")
        return file

    def int8_file(self, format: str, target: str) -> ModelFile:
        plan = int8_plan(self.network, format, target)
        raised: dict[str, str] = {}
        while True:
            file, misses = self._attempt(format, "int8", plan)
            file = replace(file, report=replace(file.report, raised_layers=tuple(raised.values())))
            if not misses:
                return file
            options = _better_plans(plan)
            if not options:
                raise _missed(file, misses, "--quantize fp16")
            rows = self.reference.first(_SEARCH_ROWS)
            errors = {
                layer: rows.error(run_file(format, write(self._quantized(better), format), rows.ids))
                for layer, better in options.items()
            }
            layer = min(errors, key=errors.__getitem__)
            plan = options[layer]
            in_fp16 = any(name == layer and encoding.bits == 16 for (name, _), encoding in plan.items())
            change = "float16 weights" if in_fp16 else "scales per channel and float arithmetic"
            raised[layer] = f"layer {layer!r} has {change}"

    def _quantized(self, plan: Plan) -> Network:
        return quantize(self.network, plan, self.calibration)

    def _attempt(self, format: str, name: str, plan: Plan) -> tuple[ModelFile, list[str]]:
        network, reference = self._quantized(plan), self.reference
        content, share = write(network, format), int8_share(network)
        scores = run_file(format, content, reference.ids)
        check = compare(reference.scores, scores, reference.truth)
        report = FileReport(format, name, len(content), check, 100 * share.weights, 100 * share.arithmetic)
        return ModelFile(content, report), reference.misses(scores, self.limits)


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


def _missed(file: ModelFile, misses: list[str], advice: str) -> LimitError:
    report = file.report
    tried = (
        f" That is with {len(report.raised_layers)} layers made more exact." if report.raised_layers else ""
    )
    more = f"; and {len(misses) - 4} more classes" if len(misses) > 4 else ""
    return LimitError(
        f"The {report.quantize} {report.format} file misses the limits: "
        f"{'; '.join(misses[:4])}{more}.{tried}\n"
        f"Nothing was written. Try {advice}, more rows in --data, or wider limits."
    )
