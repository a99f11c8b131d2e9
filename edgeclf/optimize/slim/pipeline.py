"""The steps of `--slim`: fit on one part of the texts, search on another, and accept once on the last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.metrics.classification import compare
from edgeclf.metrics.reference import Reference
from edgeclf.network import Network, layers
from edgeclf.optimize.slim.acceptance import JUDGED_SHARE, Trial, texts_needed
from edgeclf.optimize.slim.checker import Checker
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.optimize.slim.examples import Examples, shuffle_rare_words
from edgeclf.optimize.slim.factoring import FACTOR, refold, unfold
from edgeclf.optimize.slim.pruning import Pruner, Widths
from edgeclf.optimize.slim.record import Dimension, LayerChange, SlimRecord
from edgeclf.optimize.slim.search import search
from edgeclf.optimize.slim.task import FileFormat, SlimTask
from edgeclf.runtime.arrays import Array
from edgeclf.support.progress import Progress

_ROWS = (5000, 25_000)  # for the costliest models, and at most
_WORK = 9e11  # for running the original on them
_TRIALS = 8
_STATISTICS_ROWS, _REFITTED_ROWS = 800, 4000


@dataclass(frozen=True)
class Slimmed:
    """The fields after the record are set only if a smaller network was accepted."""

    record: SlimRecord
    networks: Sequence[Network] = ()  # quantized for each format that was asked for
    reference: Reference | None = None  # the held-out texts


def _names(network: Network, group: str) -> tuple[str, Dimension]:
    """The layer, and what it loses."""
    if group == layers.IDS:
        return "(input)", "last ids read" if network.padding == "pre" else "first ids read"
    if group.endswith(FACTOR):
        return group.removesuffix(FACTOR), "rank"
    kinds: dict[type, Dimension] = {layers.Embedding: "columns", layers.Conv: "filters"}
    return group, kinds.get(type(network[group]), "units")


def _changes(pruner: Pruner, widths: Widths, checker: Checker) -> tuple[LayerChange, ...]:
    found, so_far, before = [], {}, (100.0, 100.0)
    final = {layer.name for layer in refold(pruner.prune(widths)).layers}
    for group, width in widths.items():
        so_far[group] = width
        if width == pruner.widths[group] or (group.endswith(FACTOR) and group not in final):
            continue
        after = checker.percentages(refold(pruner.prune(so_far)))
        saved = (before[0] - after[0], before[1] - after[1])
        found.append(LayerChange(*_names(pruner.network, group), pruner.widths[group], width, *saved))
        before = after
    return tuple(found)


def slim(task: SlimTask, formats: Sequence[FileFormat], progress: Progress) -> Slimmed:
    work = task.cost(task.network, typical_rows(task.reference.ids)).work
    needed = texts_needed(task.limits, task.reference.truth is not None)
    count = int(np.clip(max(_WORK / work, 4 * needed), *_ROWS))
    effort = count / _ROWS[1]  # a costly model gets less of everything
    ids, truth = task.draw_texts(count)
    if needed > _ROWS[1]:
        return Slimmed(SlimRecord("no sample can show that a changed model keeps such narrow limits."))
    if len(ids) < needed:
        refusal = f"these limits need {needed:,.0f} different texts in --data, and it has {len(ids):,}."
        return Slimmed(SlimRecord(refusal))

    progress(f"Slimming: running the original on {len(ids):,} texts")
    shuffled = shuffle_rare_words(ids)
    held_out, searched, fitted = np.split(np.arange(len(ids)), int(JUDGED_SHARE * len(ids)) * np.arange(1, 3))

    def examples(rows: Array) -> Examples:
        return Examples(rows, task.float_scores(task.network, rows))

    def trial(rows: Array, scores: Array) -> Trial:
        reference = Reference(
            ids[rows], scores, None if truth is None else truth[rows], task.reference.labels, True
        )
        return Trial(reference, examples(shuffled[rows]), task.limits)

    # Few texts are stretched with other trades of their rare words.
    versions = range(1, min(3 * _REFITTED_ROWS // len(fitted), 6) + 1)
    pool = np.concatenate([shuffle_rare_words(ids, seed)[fitted] for seed in versions])
    sample_uncertain = examples(pool).sample_uncertain(int(effort * _REFITTED_ROWS))
    checker = Checker(task, ids[fitted], trial(searched, examples(ids[searched]).scores))
    pruner = Pruner(unfold(task.network), sample_uncertain[:_STATISTICS_ROWS])
    found = search(pruner, sample_uncertain, checker, math.ceil(effort**2 * _TRIALS), progress)
    seen = checker.trial.reference
    record = SlimRecord(
        None, (), tuple(checker.candidates), compare(seen.scores, seen.scores, seen.truth).accuracy
    )
    if found is None:
        closest = f" For the closest, {checker.last_misses[0]}." if checker.last_misses else ""
        refusal = (
            f"no network that saves a tenth of the cost keeps the limits on {len(searched):,} texts.{closest}"
        )
        return Slimmed(replace(record, refusal=refusal))

    progress(f"Slimming: checking the choice on {len(held_out):,} other texts")
    (network, widths), last = found, trial(held_out, task.keras_scores(ids[held_out]))
    verdict = checker.run_trial(last, network, formats)
    if verdict.misses:
        refusal = f"the search's choice failed on {len(held_out):,} other texts: {verdict.misses[0]}."
        return Slimmed(replace(record, refusal=refusal))
    record = replace(record, layers=_changes(pruner, widths, checker), proof=verdict.proof)
    return Slimmed(record, checker.quantized(network, formats), last.reference)
