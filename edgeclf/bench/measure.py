"""The measuring loop. The variants take turns, so that a noisy moment slows them all alike."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from itertools import cycle, islice
from typing import Any

import numpy as np

from edgeclf.bench.local import Ask, describe_machine, local_worker
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.report import BenchReport, BundleReport, VariantReport
from edgeclf.bench.statistics import compare
from edgeclf.bench.timing import Latency
from edgeclf.bench.variants import Variant, find_variants
from edgeclf.bench.worker import Input
from edgeclf.data import Data, read_data
from edgeclf.labels import output_indices
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import SELF_CHECK, Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import Tokenizer

_ROUNDS, _TEXTS_A_ROUND, _SECONDS_A_ROUND = 10, 100, 0.3
_TEXTS_A_BATCH = 512
_SAME_SCORES = 1e-4


class _Measured:
    """A variant's worker, and what it has reported so far."""

    def __init__(self, variant: Variant, ask: Ask, bundle: Bundle, options: BenchOptions) -> None:
        self.variant, self._ask = variant, ask
        where = {"folder": str(bundle.folder), "format": variant.format, "file": variant.file}
        self._loaded = ask(
            "load", **where, trust_code=options.trust_code, custom_objects=list(options.custom_objects)
        )
        self._seconds: dict[str, list[float]] = defaultdict(list)
        self._single_scores: dict[int, list[float]] = {}
        self._peak_memory: int | None = None
        self.scores: list[list[float]] = []

    def time_singles(self, texts: list[Input], rows: list[int], full_text: Input) -> None:
        chosen = [texts[row] for row in rows]
        answer = self._ask("singles", texts=chosen, full_text=full_text, seconds=_SECONDS_A_ROUND)
        self._single_scores.update(zip(rows, answer.pop("scores"), strict=False))
        for kind, seconds in answer.items():
            self._seconds[kind] += seconds
        self._peak_memory = self._ask("memory")["peak"]

    def time_batch(self, texts: list[Input]) -> None:
        answer = self._ask("batch", texts=texts)
        self._seconds["batch"].append(answer["seconds"])
        self.scores += answer["scores"]

    def report(self, reference: Array, truth: "Array | None") -> VariantReport:
        scores, seconds = np.array(self.scores), self._seconds
        singly = self._single_scores
        if not np.allclose(scores[list(singly)], list(singly.values()), 0, _SAME_SCORES, equal_nan=True):
            raise EdgeclfError(f"{self.variant.name} gives other scores in a batch than one text at a time.")
        return VariantReport(
            name=self.variant.name,
            runtime=self._loaded["runtime"],
            shipped=self.variant.shipped,
            size_bytes=self.variant.size,
            load_ms=self._loaded["seconds"] * 1000,
            peak_memory_bytes=self._peak_memory,
            scores=compare(reference, scores, truth),
            timed_texts=len(seconds["text_in"]),
            ids_in_us=Latency.of(seconds["ids_in"]),
            text_in_us=Latency.of(seconds["text_in"]),
            full_length_ids_in_us=Latency.of(seconds["full_ids_in"]).p50,
            full_length_text_in_us=Latency.of(seconds["full_text_in"]).p50,
            batch_texts_per_second=len(scores) / sum(seconds["batch"]),
        )


def measure(options: BenchOptions, progress: Callable[[str], None]) -> BenchReport:
    bundles = [Bundle(folder) for folder in options.bundles]
    data = read_data(options)
    if options.max_drop is not None and not (data and data.labels):
        raise EdgeclfError("--max-drop needs --data with labels.")
    reports = [_measure_bundle(bundle, data, options, progress) for bundle in bundles]
    misses = [miss for report in reports for miss in _misses(report, options)]
    return BenchReport("cpu", describe_machine(), "measured", reports, misses)


def _measure_bundle(
    bundle: Bundle, data: Data | None, options: BenchOptions, progress: Callable[[str], None]
) -> BundleReport:
    notes, truth = list(data.notes if data else ()), None
    texts: list[Input]
    tuned = data is not None and data.digest == bundle.manifest["check"]["data_digest"]
    if data is None:
        texts = [
            example["ids" if bundle.text.split == "none" else "text"]
            for example in json.loads(bundle.read(SELF_CHECK))
        ]
        notes.append("These are the bundle's made-up texts. For accuracy and real latency, pass --data.")
    else:
        data.check_ids(bundle.id_count)
        data = data.sample(options.limit)
        texts = [row.tolist() for row in data.ids.rows] if data.ids else list(data.texts)
        truth = output_indices(data, bundle.labels)
    if not isinstance(texts[0], str):
        notes.append("The inputs are ids, so 'text in' is predict_ids, with no tokenizing.")
    full_text = _full_length_text(bundle, texts)
    if tuned:
        notes.append("Export checked and tuned on this same data, so the figures may flatter.")

    variants, skipped = find_variants(bundle)
    with ExitStack() as workers:
        measured = []
        for variant in variants:
            progress(f"Loading {variant.name}")
            try:
                measured.append(_Measured(variant, workers.enter_context(local_worker()), bundle, options))
            except EdgeclfError as error:
                skipped[variant.name] = str(error)
        if not any(each.variant.shipped for each in measured):
            raise EdgeclfError(f"Cannot run {bundle.folder}. {skipped[variants[-1].name]}")
        progress("Timing single texts")
        rows = cycle(range(len(texts)))
        for _ in range(_ROUNDS):
            chosen = list(islice(rows, _TEXTS_A_ROUND))
            for each in measured:
                each.time_singles(texts, chosen, full_text)
        for at in range(0, len(texts), _TEXTS_A_BATCH):
            if at % (10 * _TEXTS_A_BATCH) == 0:
                progress(f"Classifying: {at:,} of {len(texts):,} texts")
            for each in measured:
                each.time_batch(texts[at : at + _TEXTS_A_BATCH])

    reference = next((each for each in measured if each.variant.name.endswith("float32")), measured[0])
    if not reference.variant.name.endswith("float32"):
        if options.max_drop is not None:
            raise EdgeclfError(f"--max-drop needs the Keras model or the baseline folder of {bundle.folder}.")
        notes.append(
            "No full-precision variant ran, so drop and agreement do not show what quantizing costs."
        )
    reference_scores = np.array(reference.scores)
    reports = [each.report(reference_scores, truth) for each in measured]
    return BundleReport(
        str(bundle.folder), len(texts), reference.variant.name, reports, skipped, tuned, notes
    )


def _full_length_text(bundle: Bundle, texts: list[Any]) -> Input:
    """The texts, joined, up to about where they fill the model's input."""
    spec, vocabulary = bundle.text, bundle.vocabulary()
    if not isinstance(texts[0], str):
        return list(islice(cycle([each for ids in texts[:1000] for each in ids if each] or [1]), spec.length))
    tokenizer, common = Tokenizer(spec, vocabulary), min(vocabulary, key=vocabulary.__getitem__, default="")
    tokenizer.whole("")  # raises if the bundle takes only ids
    source = spec.joint.join([*texts[:1000], *[common] * spec.length])
    size = spec.length
    while size < len(source) and len(tokenizer.whole(source[:size])) < spec.length:
        size += size // 20 + 1
    return source[:size]


def _misses(report: BundleReport, options: BenchOptions) -> list[str]:
    misses = []
    for variant in report.variants:
        drop, p99 = variant.scores.drop, variant.text_in_us.p99 / 1000
        subject = f"{report.bundle}: {variant.name}"
        if variant.shipped and drop and options.max_drop is not None and drop.points > options.max_drop:
            misses.append(f"{subject} loses {drop} points (--max-drop {options.max_drop:g}).")
        if variant.shipped and options.max_latency is not None and p99 > options.max_latency:
            misses.append(f"{subject} takes {p99:.3f} ms at p99 (--max-latency {options.max_latency:g}).")
    return misses
