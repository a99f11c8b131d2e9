"""The steps of `--slim`: fit on one split of the texts, search on a second, and accept once on a third."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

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
from edgeclf.tasks.reference import Reference

_MIN_ROWS, _MAX_ROWS = 5000, 25_000  # texts to draw; more expensive models get fewer
_WORK = 9e11  # the budget of multiplications for running the original model on those texts
_TRIALS = 8  # candidates to try for the cheapest models
_STATISTICS_ROWS, _REFITTED_ROWS = 800, 4000


@dataclass(frozen=True)
class Slimmed:
    """The result of slimming. `networks` and `reference` are set only if a smaller network was accepted."""

    record: SlimRecord
    networks: Sequence[Network] = ()  # quantized for each format that was asked for
    reference: Reference | None = None  # the held-out texts


def _names(network: Network, group: str) -> tuple[str, Dimension]:
    """Return the layer name and the pruned dimension that the record shows for a channel group."""
    if group == layers.IDS:
        return "(input)", "last ids read" if network.padding == "pre" else "first ids read"
    if group.endswith(FACTOR):
        return group.removesuffix(FACTOR), "rank"
    kinds: dict[type, Dimension] = {layers.Embedding: "columns", layers.Conv: "filters"}
    return group, kinds.get(type(network[group]), "units")


def _changes(pruner: Pruner, widths: Widths, checker: Checker) -> tuple[LayerChange, ...]:
    """Return what pruning each group saves, applying the groups one after another."""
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
    """Find the cheapest network that meets the limits, or record why there is none."""
    work = task.cost(task.network, typical_rows(task.reference.ids)).work
    needed = texts_needed(task.limits, task.reference.truth is not None)
    count = int(np.clip(max(_WORK / work, 4 * needed), _MIN_ROWS, _MAX_ROWS))
    effort = count / _MAX_ROWS  # an expensive model also gets fewer refit rows and trials
    ids, truth = task.draw_texts(count)
    if needed > _MAX_ROWS:
        flags = "--min-agreement" if truth is None else "--min-agreement or --max-drop"
        return Slimmed(SlimRecord(f"no sample of texts can confirm such narrow limits. Loosen {flags}."))
    if len(ids) < needed:
        refusal = f"these limits need {needed:,.0f} different texts in --data, and it has {len(ids):,}."
        return Slimmed(SlimRecord(refusal))

    progress(f"Slimming: running the original model on {len(ids):,} texts")
    shuffled = shuffle_rare_words(ids)
    held_out, searched, fitted = np.split(np.arange(len(ids)), int(JUDGED_SHARE * len(ids)) * np.arange(1, 3))

    def examples(rows: Array) -> Examples:
        return Examples(rows, task.float_scores(task.network, rows), task.reference.task)

    def trial(rows: Array, scores: Array) -> Trial:
        known = None if truth is None else truth[rows]
        reference = replace(task.reference, ids=ids[rows], scores=scores, truth=known, variations=None)
        return Trial(reference, examples(shuffled[rows]), task.limits)

    # Augment a small fitting split with further shuffles of its rare words.
    versions = range(1, min(3 * _REFITTED_ROWS // len(fitted), 6) + 1)
    pool = np.concatenate([shuffle_rare_words(ids, seed)[fitted] for seed in versions])
    uncertain = examples(pool).sample_uncertain(int(effort * _REFITTED_ROWS))
    checker = Checker(task, ids[fitted], trial(searched, examples(ids[searched]).scores))
    pruner = Pruner(unfold(task.network), uncertain[:_STATISTICS_ROWS])
    found = search(pruner, uncertain, checker, math.ceil(effort**2 * _TRIALS), progress)
    original_accuracy = checker.trial.reference.own_scores.quality
    record = SlimRecord(candidates=tuple(checker.candidates), original_accuracy=original_accuracy)
    if found is None:
        refusal = f"no network that saves a tenth of the cost meets the limits on {len(searched):,} texts."
        if checker.last_misses:
            refusal += f" For the closest candidate, {checker.last_misses[0]}."
        return Slimmed(replace(record, refusal=refusal))

    progress(f"Slimming: checking the chosen model on {len(held_out):,} held-out texts")
    network, widths = found
    final_trial = trial(held_out, task.keras_scores(ids[held_out]))
    result = checker.run_trial(final_trial, network, formats)
    if result.misses:
        refusal = f"the chosen model failed on {len(held_out):,} other texts: {result.misses[0]}."
        return Slimmed(replace(record, refusal=refusal))
    record = replace(record, layers=_changes(pruner, widths, checker), proof=result.bounds)
    return Slimmed(record, checker.quantized(network, formats), final_trial.reference)
