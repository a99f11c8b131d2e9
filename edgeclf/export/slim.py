"""`--slim`: fit on one part of the data, search on another, and accept once on the last."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from edgeclf.bench.statistics import compare
from edgeclf.data import Data
from edgeclf.export.check import Reference, run_file
from edgeclf.export.fast_route import FastRoute, first_plan
from edgeclf.export.files import ModelFile, Route
from edgeclf.export.sample import Sample
from edgeclf.export.slim_check import Trial, Verdict, rows_needed
from edgeclf.labels import output_indices
from edgeclf.network import layers
from edgeclf.network.layers import Network
from edgeclf.network.quantize import calibrate, quantize
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.slimming.cost import Cost, count_cost, typical_rows
from edgeclf.slimming.examples import Examples, trade_rare_words
from edgeclf.slimming.factoring import FACTOR, refold, unfold
from edgeclf.slimming.narrowing import Narrowing, Widths
from edgeclf.slimming.record import Candidate, Narrowed, SlimRecord
from edgeclf.slimming.search import search
from edgeclf.writers.formats import write

_JUDGED_SHARE = 0.4  # of the texts, for the search and again for acceptance; the fit has the rest
_ROWS = (5000, 25_000)  # for the costliest models, and at most
_WORK = 9e11  # for running the original on them
_TRIALS = 8
_VIEWED_ROWS, _REFITTED_ROWS, _QUICK_ROWS = 800, 4000, 1000
_CAUTION = 1.3  # so that nine in ten of the candidates that only just pass the search are accepted


@dataclass(frozen=True)
class Slimmed:
    record: SlimRecord
    files: dict[str, ModelFile] = field(default_factory=dict)  # by format; none after a refusal
    route: Route | None = None


@dataclass
class _Judge:
    route: FastRoute
    kind: str
    calibration_ids: Array
    trial: Trial
    candidates: list[Candidate] = field(default_factory=list)
    last_misses: list[str] = field(default_factory=list)

    @property
    def allowed(self) -> float:
        limits = self.trial.limits
        allowed = 100 - limits.min_agreement
        # About half of the changed labels were wrong before.
        return (allowed if self.trial.reference.truth is None else min(allowed, 4 * limits.max_drop)) / 100

    @cached_property
    def _typical(self) -> Array:
        return typical_rows(self.calibration_ids)

    @cached_property
    def _plain(self) -> Cost:
        return self._count(self.route.network)

    def _count(self, network: Network) -> Cost:
        return count_cost(network, self._typical, self.route.device)

    def cost(self, network: Network) -> float:
        return self._count(network).beside(self._plain)

    def percentages(self, network: Network) -> tuple[float, float]:
        """Of the plain export's work and size."""
        cost = self._count(network)
        return 100 * cost.work / self._plain.work, 100 * cost.size / self._plain.size

    def error(self, network: Network) -> float:
        rows = self.trial.traded[:_QUICK_ROWS]
        return float(
            np.abs(run_file("onnx", write(network, "onnx"), rows.ids) - rows.scores).sum(1).mean() / 2
        )

    def quantized(self, network: Network, formats: Sequence[str]) -> dict[str, Network]:
        calibration = calibrate(network, self.calibration_ids)
        return {
            format: quantize(network, first_plan(network, format, self.kind, self.route.device), calibration)
            for format in formats
        }

    def passes(self, network: Network, widths: Widths) -> bool:
        # Always both formats, so that --format does not change the network.
        verdict = _worst(
            [
                self.trial.judge(run_file(format, write(each, format), self.trial.ids), _CAUTION)
                for format, each in self.quantized(network, FORMATS).items()
            ]
        )
        work, size = self.percentages(network)
        self.candidates.append(
            Candidate(
                work, size, verdict.agreement, verdict.traded_agreement, verdict.accuracy, not verdict.misses
            )
        )
        self.last_misses = verdict.misses
        return not verdict.misses


def _worst(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=lambda each: (len(each.misses), -each.proof.agreement_at_least))


def _different_rows(data: Data, sample: Sample, count: int) -> tuple[Array, "Array | None"]:
    """No two with the same ids, or a text could be in two parts. And none that is empty."""
    data, tokenizer = data.sample(2 * count), Tokenizer(sample.spec, sample.vocabulary)
    ids = np.concatenate(list(map(tokenizer.fit, data.ids.rows))) if data.ids else tokenizer.rows(data.texts)
    firsts = {row.tobytes(): at for at, row in reversed(list(enumerate(ids))) if row.any()}
    rows, truth = sorted(firsts.values())[:count], output_indices(data, sample.reference.labels)
    return ids[rows], None if truth is None else truth[rows]


def _names(network: Network, group: str) -> tuple[str, str]:
    """The layer, and what it loses."""
    if group == layers.IDS:
        return "(input)", "last ids read" if network.padding == "pre" else "first ids read"
    if group.endswith(FACTOR):
        return group.removesuffix(FACTOR), "rank"
    return group, {layers.Embedding: "columns", layers.Conv: "filters"}.get(type(network[group]), "units")


def _changes(narrowing: Narrowing, widths: Widths, judge: _Judge) -> tuple[Narrowed, ...]:
    found, so_far, before = [], {}, (100.0, 100.0)
    final = {layer.name for layer in refold(narrowing.narrowed(widths)).layers}
    for group, width in widths.items():
        so_far[group] = width
        if width == narrowing.widths[group] or (group.endswith(FACTOR) and group not in final):
            continue
        after = judge.percentages(refold(narrowing.narrowed(so_far)))
        saved = (before[0] - after[0], before[1] - after[1])
        found.append(Narrowed(*_names(narrowing.network, group), narrowing.widths[group], width, *saved))
        before = after
    return tuple(found)


def _too_few(rows: int, needed: float) -> str | None:
    if needed > _ROWS[1]:
        return "no sample can show that a changed model keeps such narrow limits."
    if rows < needed:
        return f"these limits take {needed:,.0f} different texts in --data to judge, and it has {rows:,}."
    return None


def slim(
    route: Route,
    sample: Sample,
    data: Data | None,
    formats: Sequence[str],
    kind: str,
    progress: Callable[[str], None],
) -> Slimmed:
    if not isinstance(route, FastRoute):
        return Slimmed(SlimRecord("the general route cannot change a model's layers."))
    if data is None:
        return Slimmed(SlimRecord("it takes texts to fit and judge on. Pass --data; labels are optional."))
    work = count_cost(route.network, typical_rows(sample.reference.ids), route.device).work
    needed = rows_needed(route.limits, data.labels is not None) / _JUDGED_SHARE
    count = int(np.clip(max(_WORK / work, 4 * needed), *_ROWS))
    effort = count / _ROWS[1]  # a costly model gets less of everything
    ids, truth = _different_rows(data, sample, count)
    if refusal := _too_few(len(ids), needed):
        return Slimmed(SlimRecord(refusal))

    progress(f"Slimming: running the original on {len(ids):,} texts")
    original, traded = route.float_content("onnx"), trade_rare_words(ids)
    held_out, searched, fitted = np.split(
        np.arange(len(ids)), int(_JUDGED_SHARE * len(ids)) * np.arange(1, 3)
    )

    def examples(rows: Array) -> Examples:
        return Examples(rows, run_file("onnx", original, rows))

    def trial(rows: Array, scores: Array) -> Trial:
        reference = Reference(
            ids[rows], scores, None if truth is None else truth[rows], sample.reference.labels, True
        )
        return Trial(reference, examples(traded[rows]), route.limits)

    # Few texts are stretched with other trades of their rare words.
    versions = range(1, min(3 * _REFITTED_ROWS // len(fitted), 6) + 1)
    pool = np.concatenate([trade_rare_words(ids, seed)[fitted] for seed in versions])
    close_calls = examples(pool).close_calls(int(effort * _REFITTED_ROWS))
    judge = _Judge(route, kind, ids[fitted], trial(searched, examples(ids[searched]).scores))
    narrowing = Narrowing(unfold(route.network), close_calls[:_VIEWED_ROWS])
    found = search(narrowing, close_calls, judge, math.ceil(effort**2 * _TRIALS), progress)
    seen = judge.trial.reference
    record = SlimRecord(
        None, (), tuple(judge.candidates), compare(seen.scores, seen.scores, seen.truth).accuracy
    )
    if found is None:
        closest = f" For the closest, {judge.last_misses[0]}." if judge.last_misses else ""
        refusal = (
            f"no network that saves a tenth of the cost keeps the limits on {len(searched):,} texts.{closest}"
        )
        return Slimmed(replace(record, refusal=refusal))

    progress(f"Slimming: checking the choice on {len(held_out):,} other texts")
    last = trial(held_out, sample.model.scores(ids[held_out]))
    route = replace(route, network=found[0], reference=last.reference)
    files = {
        format: route.attempt(format, kind, network)[0]
        for format, network in judge.quantized(found[0], formats).items()
    }
    verdict = _worst([last.judge(run_file(format, file.content, last.ids)) for format, file in files.items()])
    if verdict.misses:
        refusal = f"the search's choice failed on {len(held_out):,} other texts: {verdict.misses[0]}."
        return Slimmed(replace(record, refusal=refusal))
    return Slimmed(
        replace(record, layers=_changes(narrowing, found[1], judge), proof=verdict.proof), files, route
    )
