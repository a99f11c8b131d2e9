"""Compiles the user's function into the bundle's tokenizer, and judges that by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeclf.export.infer.texts import TokenizedTexts
from edgeclf.export.options import ExportOptions
from edgeclf.export.preprocess.differences import Differences
from edgeclf.export.preprocess.folds import Folds
from edgeclf.export.preprocess.splitting import choose_splitting
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.importers.tokenizers.word_files import read_word_list
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import wilson_upper_bound
from edgeclf.reports.export_record import Preprocessing
from edgeclf.runtime.errors import EdgeclfError, LimitError
from edgeclf.runtime.text_spec import TextSpec

_FIRST_GUESSES = 1000
# Guessed forms cost little up to this many entries, and then up to this many for each of the model's words.
# Beyond that, they are added only while a limit is missed, and doubling them leaves at most this share of
# the differing texts.
_SMALL_VOCABULARY, _GROWTH, _MIN_PROGRESS = 12_000, 3, 0.97
_WRONG_WORD_SHARE = 0.01  # a missing cleaning rule that changes this share of all words stops the export


class Compiled(NamedTuple):
    """The bundle's tokenizer, and each text's token ids from the fold in which it was held out."""

    spec: TextSpec
    vocabulary: dict[str, int]
    texts: TokenizedTexts
    record: Preprocessing


@dataclass(frozen=True)
class _Trial:
    guesses: int
    spec: TextSpec
    vocabulary: dict[str, int]
    texts: TokenizedTexts
    differing: list[int]  # the rows whose model input is not that of training
    comparison: Comparison

    @property
    def entries(self) -> int:
        return len(self.vocabulary) + len(self.spec.dropped) + len(self.spec.rewrites)


def compile_function(
    options: ExportOptions,
    spec: TextSpec,
    trained: TrainedPipeline,
    checked: tuple[Sequence[str], TokenizedTexts],
    sources: Sequence[str],
    notes: list[str],
) -> Compiled:
    """Return a tokenizer that needs no function. Raise an error unless it agrees with training's steps.

    `checked` has the texts to judge on, with their ids from training. Words come from the `sources`.
    """
    (texts, as_trained), model = checked, checked[1].model
    true_ids, true_scores = as_trained.ids(spec), as_trained.scores(spec)
    splitting = choose_splitting(spec, trained, texts)
    folds = Folds(splitting, trained, read_word_list(options.word_list) if options.word_list else (), sources)
    in_order = np.sort if model.bag else np.asarray

    def trial(guesses: int) -> _Trial:
        read = TokenizedTexts(model, folds.sequences(texts, guesses), as_trained.truth, as_trained.task)
        ids, scores = read.ids(spec), true_scores.copy()
        if len(differing := np.flatnonzero((in_order(ids) != in_order(true_ids)).any(axis=1))):
            scores[differing] = np.nan_to_num(model.scores(ids[differing]))
        comparison = read.task.compare(true_scores, scores, read.truth)
        return _Trial(guesses, *folds.final(guesses), read, differing.tolist(), comparison)

    def explained(result: _Trial) -> Differences:
        words = folds.words_by_fold(result.guesses)
        return Differences(
            splitting, trained, {texts[row]: words[folds.fold_of(texts[row])] for row in result.differing}
        )

    best = latest = trial(0)
    word_count = sum(map(len, map(trained.indices, texts)))
    lacks_rules = best.differing and (first := explained(best)).words_fixed >= _WRONG_WORD_SHARE * word_count
    if lacks_rules and not options.insist:
        raise EdgeclfError(_described(options, best, first, trained))
    room = max(_SMALL_VOCABULARY, _GROWTH * len(trained.tokenizer.vocabulary)) - best.entries
    room //= len(splitting.spellings(["word"])) - len(splitting.spellings([]))
    while guesses := _next_guesses(options, latest, room):
        previous, latest = latest, trial(guesses)
        best = latest if len(latest.differing) < len(best.differing) else best
        has_stalled = guesses > room and len(latest.differing) > _MIN_PROGRESS * len(previous.differing)
        if has_stalled or latest.entries == previous.entries:
            break
    if _misses_limits(options, best.comparison):
        problem = _described(options, best, explained(best), trained)
        raise LimitError(f"{problem}\nNothing was written. To accept this, widen those limits.")
    if best.differing and first.words_fixed:
        notes += _described(options, best, first, trained).splitlines()
    same_ids, before = 100 - 100 * len(best.differing) / len(texts), len(trained.tokenizer.vocabulary)
    record = Preprocessing(trained.function.name, before, best.entries, same_ids, best.comparison)
    return Compiled(best.spec, best.vocabulary, best.texts, record)


def _misses_limits(options: ExportOptions, result: Comparison) -> bool:
    return result.agreement < options.min_agreement or bool(
        result.drop and result.drop.points > options.max_drop
    )


def _next_guesses(options: ExportOptions, latest: _Trial, room: int) -> int:
    """Return how many guessed forms to try next, or 0 if agreement needs no more."""
    result, more = latest.comparison, max(2 * latest.guesses, _FIRST_GUESSES)
    if _misses_limits(options, result):
        return room if latest.guesses < room < more else more
    # Half of the allowed disagreement is left for quantization.
    disagreement = wilson_upper_bound(result.rows * (1 - result.agreement / 100), result.rows)
    is_certain = 100 * disagreement <= (100 - options.min_agreement) / 2
    if not latest.differing or latest.guesses >= room or (is_certain and latest.entries >= _SMALL_VOCABULARY):
        return 0
    return min(more, room)


def _described(
    options: ExportOptions, trial: _Trial, differences: Differences, trained: TrainedPipeline
) -> str:
    """Return how many texts get other ids than in training, a few of them, and what to change."""
    result, name = trial.comparison, trained.function.name
    problem = (
        f"The bundle and {name} give different ids for {len(trial.differing):,} of {result.rows:,} texts"
    )
    if result.agreement < options.min_agreement:
        problem += (
            f", and the same answer for {result.agreement:.2f}% (--min-agreement {options.min_agreement:g})"
        )
    elif result.drop and result.drop.points > options.max_drop:
        problem += f", which costs {result.drop.points:.2f} points (--max-drop {options.max_drop:g})"
    return "\n".join([f"{problem}:", *differences.examples(), differences.advice()])
