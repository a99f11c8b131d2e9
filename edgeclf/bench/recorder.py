"""One variant's worker, and what it has reported so far."""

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

_SAME_SCORES = 1e-4
_SHOWN_CHANGES = 20


class Recorder:
    def __init__(self, variant: Variant, ask: Call, loaded: dict[str, Any], inputs: Inputs) -> None:
        self.variant, self._ask, self._loaded, self._inputs = variant, ask, loaded, inputs
        self._costs: dict[str, list[float]] = defaultdict(list)  # seconds, or instructions
        self._timed_rows: list[int] = []
        self._single_scores: dict[int, list[float]] = {}
        self._peak_memory: int | None = None
        self.scores: list[list[float]] = []

    def time_singles(self, rows: list[int], full_calls: int, seconds: float) -> None:
        texts = [self._inputs.texts[row] for row in rows]
        answer = self._ask("singles", texts=texts, full_calls=full_calls, seconds=seconds)
        self._timed_rows += rows[: len(answer["scores"])]
        self._single_scores.update(zip(rows, answer.pop("scores"), strict=False))
        for kind, costs in answer.items():
            self._costs[kind] += costs
        self._peak_memory = self._ask("memory")["peak"]

    def time_batch(self, rows: slice) -> None:
        answer = self._ask("batch", texts=self._inputs.texts[rows])
        self._costs["batch"].append(answer["seconds"])
        self.scores += answer["scores"]

    def report(self, reference: Array, labels: list[str], emulated: Profile | None) -> VariantReport:
        scores, costs, variant = np.array(self.scores), self._costs, self.variant
        singly = {row: each for row, each in self._single_scores.items() if row < len(scores)}
        if not np.allclose(scores[list(singly)], list(singly.values()), 0, _SAME_SCORES, equal_nan=True):
            raise EdgeclfError(f"{variant.name} gives other scores in a batch than one text at a time.")
        truth = None if self._inputs.truth is None else self._inputs.truth[: len(scores)]
        report = VariantReport(
            name=variant.name,
            format=variant.format,
            runtime=self._loaded["runtime"],
            shipped=variant.shipped,
            file=None if variant.format == KERAS else variant.file,
            size_bytes=variant.size,
            scores=compare(reference, scores, truth),
            confusion=None
            if truth is None
            else confusion(truth, scores.argmax(axis=1), len(labels)).tolist(),
            timed_texts=len(costs["text_in"]),
            details=self._details(reference, scores, labels, 1 if emulated else 1e6),
        )
        if emulated:
            ids_in, text_in, full = (
                float(np.mean(costs[kind])) for kind in ("ids_in", "text_in", "full_text_in")
            )
            return replace(report, emulation=Emulation(ids_in, text_in, full, emulated.estimated_us(text_in)))
        return replace(
            report,
            load_ms=self._loaded["seconds"] * 1000,
            peak_memory_bytes=self._peak_memory,
            ids_in_us=Latency.of(costs["ids_in"]),
            text_in_us=Latency.of(costs["text_in"]),
            full_length_ids_in_us=Latency.of(costs["full_ids_in"]).p50,
            full_length_text_in_us=Latency.of(costs["full_text_in"]).p50,
            batch_texts_per_second=len(scores) / sum(costs["batch"]),
            gpu=GpuRun(**self._ask("on_gpu", texts=self._inputs.texts[:512]))
            if self._loaded["on_gpu"]
            else None,
        )

    def _details(self, reference: Array, scores: Array, labels: list[str], unit: float) -> Details:
        inputs, before, after = self._inputs, expected_labels(reference, scores), scores.argmax(axis=1)
        changed = np.flatnonzero(before != after)
        changes = [
            Change(
                str(inputs.texts[row]),
                labels[before[row]],
                labels[after[row]],
                None if inputs.truth is None else labels[inputs.truth[row]],
            )
            for row in changed[:_SHOWN_CHANGES]
        ]
        costs = [cost * unit for cost in self._costs["text_in"]]
        return Details([inputs.length(row) for row in self._timed_rows], costs, changes, len(changed))
