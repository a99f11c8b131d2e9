"""Drives the worker process of one variant, and turns its measurements into a report."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.bench.inputs import Inputs
from edgeclf.bench.places import Call
from edgeclf.bench.report import Change, Details, Emulation, GpuRun, VariantReport
from edgeclf.bench.variants import KERAS, Variant
from edgeclf.metrics.classification import compare, confusion, expected_labels
from edgeclf.metrics.timing import Latency
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.profiles import Profile

_SCORE_TOLERANCE = 1e-4
_SHOWN_CHANGES = 20


class VariantRunner:
    """Loads a variant in the worker behind `ask`, and collects its timings and scores."""

    def __init__(self, variant: Variant, ask: Call, inputs: Inputs, settings: dict[str, Any]) -> None:
        self.variant, self._ask, self._inputs = variant, ask, inputs
        self._loaded = ask("load", format=variant.format, file=variant.file, **settings)
        self._costs: dict[str, list[float]] = defaultdict(list)  # seconds, or instructions under emulation
        self._timed_rows: list[int] = []
        self._single_scores: dict[int, list[float]] = {}
        self._peak_memory: int | None = None
        self.scores: list[list[float]] = []  # from the batches

    def time_singles(self, rows: list[int], full_calls: int, seconds: float) -> None:
        """Time these texts one call at a time, and the full-length text `full_calls` times."""
        texts = [self._inputs.texts[row] for row in rows]
        answer = self._ask("singles", texts=texts, full_calls=full_calls, seconds=seconds)
        self._timed_rows += rows[: len(answer["scores"])]
        self._single_scores.update(zip(rows, answer.pop("scores"), strict=False))
        for kind, costs in answer.items():
            self._costs[kind] += costs
        self._peak_memory = self._ask("memory")["peak"]

    def time_batch(self, rows: slice) -> None:
        """Classify these texts in one batch, and keep the time and the scores."""
        answer = self._ask("batch", texts=self._inputs.texts[rows])
        self._costs["batch"].append(answer["seconds"])
        self.scores += answer["scores"]

    def report(self, reference: Array, labels: list[str], emulated: Profile | None) -> VariantReport:
        """Return the variant's figures, with its scores compared with the `reference` scores."""
        scores, costs, variant = np.array(self.scores), self._costs, self.variant
        single = {row: each for row, each in self._single_scores.items() if row < len(scores)}
        if not np.allclose(scores[list(single)], list(single.values()), 0, _SCORE_TOLERANCE, equal_nan=True):
            raise EdgeclfError(f"{variant.name} gives different scores for a batch than for single texts.")
        truth = None if self._inputs.truth is None else self._inputs.truth[: len(scores)]
        matrix = None if truth is None else confusion(truth, scores.argmax(axis=1), len(labels)).tolist()
        report = VariantReport(
            name=variant.name,
            format=variant.format,
            runtime=self._loaded["runtime"],
            shipped=variant.shipped,
            file=None if variant.format == KERAS else variant.file,
            size_bytes=variant.size,
            scores=compare(reference, scores, truth),
            confusion=matrix,
            timed_texts=len(costs["predict"]),
            details=self._details(reference, scores, labels, 1 if emulated else 1e6),
        )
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

    def _details(self, reference: Array, scores: Array, labels: list[str], unit: float) -> Details:
        inputs, before, after = self._inputs, expected_labels(reference, scores), scores.argmax(axis=1)
        changed, changes = np.flatnonzero(before != after), []
        for row in changed[:_SHOWN_CHANGES]:
            truth = None if inputs.truth is None else labels[inputs.truth[row]]
            changes.append(Change(str(inputs.texts[row]), labels[before[row]], labels[after[row]], truth))
        costs = [cost * unit for cost in self._costs["predict"]]
        return Details([inputs.length(row) for row in self._timed_rows], costs, changes, len(changed))
