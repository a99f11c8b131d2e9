"""Drives the worker process of one variant, and turns its measurements into a report."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.bench.inputs import Inputs
from edgeclf.bench.places import Call
from edgeclf.bench.report import Details, Emulation, Example, GpuRun, VariantReport
from edgeclf.bench.variants import KERAS, Variant
from edgeclf.bench.worker import unpacked
from edgeclf.metrics.timing import Latency
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.self_check import score_scale
from edgeclf.support.limits import MAX_DENSE_LABELS
from edgeclf.support.profiles import Profile
from edgeclf.tasks import Task

_SCORE_TOLERANCE = 1e-4
_SHOWN_TEXTS = 20


class VariantRunner:
    """Loads a variant in the worker behind `ask`, and collects its timings and scores."""

    def __init__(self, variant: Variant, ask: Call, inputs: Inputs, settings: dict[str, Any]) -> None:
        self.variant, self._ask, self._inputs, self._labels = variant, ask, inputs, inputs.labels
        self._loaded = ask("load", format=variant.format, file=variant.file, **settings)
        self._costs: dict[str, list[float]] = defaultdict(list)  # seconds, or instructions under emulation
        self._timed_rows: list[int] = []
        self._single_scores: dict[int, Array] = {}
        self._peak_memory: int | None = None
        self._batch_scores: list[Array] = []

    @property
    def scores(self) -> Array:
        return np.concatenate(self._batch_scores)

    def time_singles(self, rows: list[int], full_calls: int, seconds: float) -> None:
        """Time these texts one call at a time, and the full-length text `full_calls` times."""
        texts = [self._inputs.texts[row] for row in rows]
        answer = self._ask("singles", texts=texts, full_calls=full_calls, seconds=seconds)
        scores = unpacked(answer.pop("scores"), len(self._labels))
        self._timed_rows += rows[: len(scores)]
        self._single_scores.update(zip(rows, scores, strict=False))
        for kind, costs in answer.items():
            self._costs[kind] += costs
        self._peak_memory = self._ask("memory")["peak"]

    def time_batch(self, rows: slice) -> None:
        """Classify these texts in one batch, and keep the time and the scores."""
        answer = self._ask("batch", texts=self._inputs.texts[rows])
        self._costs["batch"].append(answer["seconds"])
        self._batch_scores.append(unpacked(answer["scores"], len(self._labels)))

    def report(self, reference: Array, emulated: Profile | None) -> VariantReport:
        """Return the variant's figures, with its scores compared with the `reference` scores."""
        scores, costs, variant = self.scores, self._costs, self.variant
        single = {row: each for row, each in self._single_scores.items() if row < len(scores)}
        tolerance = _SCORE_TOLERANCE * score_scale(scores)
        if single and not np.allclose(
            scores[list(single)], list(single.values()), 0, tolerance, equal_nan=True
        ):
            raise EdgeclfError(f"{variant.name} gives different scores for a batch than for single texts.")
        truth = None if self._inputs.truth is None else self._inputs.truth[: len(scores)]
        reference, scores = map(self._inputs.screened, (reference, scores))
        task = self._inputs.task.scaled_to(reference, truth)
        matrix = None if truth is None else task.confusion(scores, truth)
        report = VariantReport(
            name=variant.name,
            format=variant.format,
            runtime=self._loaded["runtime"],
            shipped=variant.shipped,
            file=None if variant.format == KERAS else variant.file,
            size_bytes=variant.size,
            scores=task.compare(reference, scores, truth),
            confusion=matrix.tolist()
            if matrix is not None and len(self._labels) <= MAX_DENSE_LABELS
            else None,
            mistakes=None if matrix is None else _off_diagonal(matrix),
            by_label=None if truth is None else task.label_scores(scores, truth, self._labels),
            timed_texts=len(costs["predict"]),
            details=self._details(task, reference, scores, truth, 1 if emulated else 1e6),
        )
        if not costs["predict"]:  # the emulator gives only scores
            return report
        if emulated:
            mean = {kind: float(np.mean(values)) for kind, values in costs.items()}
            counts = mean["model"], mean["predict"], mean["full_predict"]
            return replace(report, emulation=Emulation(*counts, emulated.estimated_us(mean["predict"])))
        gpu = self._ask("on_gpu", texts=self._inputs.texts[:512]) if self._loaded["on_gpu"] else None
        return replace(
            report,
            load_ms=self._loaded["seconds"] * 1000,
            peak_memory_bytes=self._peak_memory,
            ids_in_us=Latency.of(costs["model"]),
            text_in_us=Latency.of(costs["predict"]),
            full_length_ids_in_us=Latency.of(costs["full_model"]).p50,
            full_length_text_in_us=Latency.of(costs["full_predict"]).p50,
            batch_texts_per_second=len(scores) / sum(costs["batch"]),
            gpu=GpuRun(**gpu) if gpu else None,
        )

    def _details(
        self, task: Task, reference: Array, scores: Array, truth: "Array | None", unit: float
    ) -> Details:
        inputs, before, after = self._inputs, task.expected(reference, scores), task.decide(scores)

        def example(row: int) -> Example:
            known = None if truth is None else task.describe(truth[row], self._labels)
            answers = (task.describe(each[row], self._labels) for each in (before, after))
            return Example(
                str(inputs.texts[row]), next(answers), next(answers), known, float(scores[row].max())
            )

        changed = np.flatnonzero(~task.matches(before, after))
        severity = np.zeros(0) if truth is None else np.nan_to_num(task.severity(scores, truth))
        worst = np.argsort(-severity, kind="stable")[: min(np.count_nonzero(severity), _SHOWN_TEXTS)]
        return Details(
            lengths=[inputs.length(row) for row in self._timed_rows],
            costs=[cost * unit for cost in self._costs["predict"]],
            changes=list(map(example, changed[:_SHOWN_TEXTS].tolist())),
            change_count=len(changed),
            worst_mistakes=list(map(example, worst.tolist())),
            plots=[] if truth is None else task.plots(scores, truth),
        )


def _off_diagonal(confusion: Array) -> list[list[int]]:
    return [
        [row, column, int(confusion[row, column])]
        for row, column in np.argwhere(confusion).tolist()
        if row != column
    ]
