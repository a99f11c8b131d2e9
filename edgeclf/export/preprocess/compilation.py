"""Compiles the user's function into the bundle's tokenizer, and judges that by cross-validation."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edgeclf.export.infer.texts import TokenizedTexts
from edgeclf.export.options import ExportOptions
from edgeclf.export.preprocess.candidates import Candidates, public_words
from edgeclf.export.preprocess.differences import Differences
from edgeclf.export.preprocess.entries import compiled_tokenizer
from edgeclf.export.preprocess.splitting import choose_splitting, single_words
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.importers.tokenizers.word_files import read_word_list
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import wilson_upper_bound
from edgeclf.reports.export_record import Preprocessing
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, LimitError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer, to_utf8

_FOLDS = 5
_FIRST_GUESSES = 1000
# Guessed forms cost little up to this many entries, and then up to this many for each of the model's words.
# Beyond that, they are added only while a limit is missed.
_SMALL_VOCABULARY, _GROWTH = 12_000, 3
_WRONG_WORD_SHARE = 0.01  # a missing cleaning rule that changes this share of all words stops the export


class Compiled(NamedTuple):
    """The bundle's tokenizer, and the texts as it reads them when they gave it no words."""

    spec: TextSpec
    vocabulary: dict[str, int]
    texts: TokenizedTexts
    record: Preprocessing


@dataclass(frozen=True)
class _Trial:
    guesses: int
    sequences: list[Array]
    differing: list[int]  # the rows whose model input is not that of training
    comparison: Comparison


class _CrossValidation:
    """Tokenizes each checked text with a vocabulary to which the texts of its fold gave no words."""

    def __init__(
        self, spec: TextSpec, trained: TrainedPipeline, listed: Sequence[str], sources: Sequence[str]
    ) -> None:
        self._spec, self._trained = spec, trained
        self._split = Tokenizer(single_words(spec), trained.index).words
        counts = [Counter[str]() for _ in range(_FOLDS)]
        # Copies of a text count once, also if they differ in case or punctuation.
        for words in {self._words_of(text).lower(): self._words_of(text) for text in sources}.values():
            counts[self._fold(words)].update(set(words.split(" ")) - {""})
        own = [*trained.index, *spec.dropped, *dict(spec.rewrites), *public_words()]
        own += [word.title() for word in own if spec.lower == "none"]
        is_word = Tokenizer(replace(single_words(spec), cleaning=None, longest_match=False), {}).words
        certain = {
            word
            for word in own
            if is_word(word) == [word] or (spec.split == "word" and word.isalnum() and len(word) == 1)
        }
        certain.update(word for line in listed for word in self._split(line))
        total = sum(counts, Counter())
        self._folds = [Candidates(trained, certain, total - each) for each in counts]
        self.all = Candidates(trained, certain, total)

    def _words_of(self, text: str) -> str:
        return " ".join(self._split(text))

    def _fold(self, words: str) -> int:
        return zlib.crc32(to_utf8(words.lower())) % _FOLDS

    def sequences(self, texts: Sequence[str], guesses: int) -> list[Array]:
        words = (each.words(guesses) for each in self._folds)
        tokenizers = [Tokenizer(*compiled_tokenizer(self._spec, self._trained, each)) for each in words]
        return [tokenizers[self._fold(self._words_of(text))].all_ids(text) for text in texts]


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
    (texts, as_trained), word_list = checked, options.word_list
    true_ids, true_scores = as_trained.ids(spec), as_trained.scores(spec)
    spec = choose_splitting(spec, trained, texts)
    validation = _CrossValidation(spec, trained, read_word_list(word_list) if word_list else (), sources)

    def trial(guesses: int) -> _Trial:
        sequences = validation.sequences(texts, guesses)
        ids, scores = replace(as_trained, sequences=sequences).ids(spec), true_scores.copy()
        in_order = np.sort if as_trained.model.bag else np.asarray
        if len(differing := np.flatnonzero((in_order(ids) != in_order(true_ids)).any(axis=1))):
            scores[differing] = as_trained.model.scores(ids[differing])
        comparison = as_trained.task.compare(true_scores, np.nan_to_num(scores), as_trained.truth)
        return _Trial(guesses, sequences, differing.tolist(), comparison)

    def size(guesses: int) -> int:
        final, vocabulary = compiled_tokenizer(spec, trained, validation.all.words(guesses))
        return len(vocabulary) + len(final.dropped) + len(final.rewrites)

    best = latest = trial(0)
    room = max(_SMALL_VOCABULARY, _GROWTH * len(trained.tokenizer.vocabulary)) - size(0)
    while guesses := _next_guesses(options, latest, size(latest.guesses), room):
        if len(validation.all.words(guesses)) == len(validation.all.words(latest.guesses)):
            break
        latest = trial(guesses)
        best = latest if len(latest.differing) < len(best.differing) else best

    words = validation.all.words(best.guesses)
    final, vocabulary = compiled_tokenizer(spec, trained, words)
    if best.differing:
        differences = Differences(spec, trained, set(words), [texts[row] for row in best.differing])
        _judge(
            options,
            best,
            differences,
            trained.function.name,
            sum(map(len, map(trained.indices, texts))),
            notes,
        )
    same_ids = 100 - 100 * len(best.differing) / len(texts)
    sizes = len(trained.tokenizer.vocabulary), size(best.guesses)
    record = Preprocessing(trained.function.name, *sizes, same_ids, best.comparison)
    return Compiled(
        final,
        vocabulary,
        TokenizedTexts(as_trained.model, best.sequences, as_trained.truth, as_trained.task),
        record,
    )


def _misses_limits(options: ExportOptions, result: Comparison) -> bool:
    return result.agreement < options.min_agreement or bool(
        result.drop and result.drop.points > options.max_drop
    )


def _next_guesses(options: ExportOptions, latest: _Trial, size: int, room: int) -> int:
    """Return how many guessed forms to try next, or 0 if agreement needs no more."""
    result, more = latest.comparison, max(2 * latest.guesses, _FIRST_GUESSES)
    if _misses_limits(options, result):
        return room if latest.guesses < room < more else more
    # Half of the allowed disagreement is left for quantization.
    disagreement = wilson_upper_bound(result.rows * (1 - result.agreement / 100), result.rows)
    is_certain = 100 * disagreement <= (100 - options.min_agreement) / 2
    if not latest.differing or latest.guesses >= room or (is_certain and size >= _SMALL_VOCABULARY):
        return 0
    return min(more, room)


def _judge(
    options: ExportOptions, best: _Trial, differences: Differences, name: str, words: int, notes: list[str]
) -> None:
    """Raise an error if the differing ids matter, and otherwise note any rule that would remove some."""
    result = best.comparison
    problem = f"The bundle and {name} give different ids for {len(best.differing):,} of {result.rows:,} texts"
    if misses := _misses_limits(options, result):
        loss = (
            f", and a drop of {result.drop.points:.2f} (--max-drop {options.max_drop:g})"
            if result.drop
            else ""
        )
        problem += (
            f", with {result.agreement:.2f}% agreement (--min-agreement {options.min_agreement:g}){loss}"
        )
    lines = [f"{problem}:", *differences.examples(), differences.advice()]
    if differences.words_fixed >= _WRONG_WORD_SHARE * words and not options.insist:
        raise EdgeclfError("\n".join(lines))
    if misses:
        raise LimitError("\n".join([*lines, "Nothing was written."]))
    if differences.missing_rules:
        notes += "\n".join(lines).splitlines()
