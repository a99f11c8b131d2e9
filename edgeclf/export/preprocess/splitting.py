"""Chooses how the bundle splits raw texts, so that it finds the words that the user's function works on."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from edgeclf.export.check.stems import needs_segmenter
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.runtime.cleaning import Cleaning, Replacement
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

_TEXTS = 150  # the most on which two ways of splitting are compared
_MIN_GAIN = 0.002  # a way that needs more entries must put this share of all words right
_SEGMENTED = 1.2  # a function is a segmenter if it finds this many times as many words as there are
MARK = ","  # stands for any punctuation after a word


@dataclass(frozen=True)
class Splitting:
    """The bundle's settings, and the spellings of one word that they tell apart."""

    plain: TextSpec  # finds each word in one spelling
    is_cased: bool = False  # whether the function's result depends on capitals
    marking: Replacement | None = None  # set if the result depends on punctuation that follows a word

    @property
    def spec(self) -> TextSpec:
        spec = replace(self.plain, lower="none") if self.is_cased else self.plain
        if not self.marking:
            return spec
        cleaning = spec.cleaning or Cleaning()
        cleaning = replace(cleaning, replace=(*cleaning.replace, self.marking))
        return replace(spec, cleaning=cleaning, filters=spec.filters.replace(MARK, ""))

    def spellings(self, words: Iterable[str]) -> set[str]:
        found = set(words)
        if self.is_cased:
            found |= {each for word in found for each in (word.lower(), word.capitalize(), word.upper())}
        return found | {word + MARK for word in ("", *found)} if self.marking else found


def single_words(spec: TextSpec) -> TextSpec:
    """Return the settings that only split a text into words."""
    return replace(spec, ngrams=(1,), rewrites=()) if spec.has_spaced_words else spec


def word_splitter(spec: TextSpec, known: Collection[str]) -> Callable[[str], list[str]]:
    """Return a function that splits a text into words. Only longest match needs the known ones."""
    return Tokenizer(single_words(spec), dict.fromkeys(known if spec.longest_match else (), 0)).words


def count_mismatches(ours: Iterable[int], theirs: Iterable[int]) -> int:
    """Return about how many words of a text are wrong, missing or extra."""
    first, second = Counter(ours), Counter(theirs)
    return max((first - second).total(), (second - first).total())


def choose_splitting(spec: TextSpec, trained: TrainedPipeline, texts: Sequence[str]) -> Splitting:
    """Adapt the declared settings to how the function treats case, punctuation and scripts without spaces."""
    own, texts = trained.tokenizer.spec, texts[:_TEXTS]
    spec = replace(spec, start_id=own.start_id, unknown_id=own.unknown_id)
    if not spec.has_spaced_words:
        return Splitting(spec)
    if spec.filters != own.filters:
        spec = _with_known_punctuation(spec, trained)
    unspaced, split = list(filter(needs_segmenter, texts)), word_splitter(spec, trained.index)
    if sum(map(len, map(trained.indices, unspaced))) > _SEGMENTED * sum(map(len, map(split, unspaced))):
        spec = replace(spec, longest_match=True)

    def mismatches(splitting: Splitting) -> int:
        split = word_splitter(splitting.spec, trained.index)
        effects = ([index for word in split(text) for index in trained.effect(word)] for text in texts)
        return sum(map(count_mismatches, effects, map(trained.indices, texts)))

    best, margin = Splitting(spec), _MIN_GAIN * sum(map(len, map(trained.indices, texts)))
    if spec.lower == "none":  # only a function that ignores case allows the bundle to ignore it too
        words = {word for text in texts for word in split(text)}
        is_cased = any(trained.effect(word.capitalize()) != trained.effect(word.lower()) for word in words)
        best = Splitting(replace(spec, lower="unicode"), is_cased)
    for change in ({"is_cased": True}, {"marking": _marking(spec)}):
        if mismatches(other := replace(best, **change)) < mismatches(best) - margin:
            best = other
    return best


def _marking(spec: TextSpec) -> Replacement | None:
    """Return a rule that keeps the trace of filtered punctuation, which may keep a stemmer from a word."""
    if MARK not in spec.filters or (spec.cleaning and spec.cleaning.stop_words):
        return None
    punctuation = re.escape("".join(each for each in spec.filters if not each.isspace()))
    return read_cleaning({"replace": [[f"[{punctuation}]+", f"{MARK} "]]}).replace[0]


def _with_known_punctuation(spec: TextSpec, trained: TrainedPipeline) -> TextSpec:
    """Stop filtering the characters that the vocabulary has, and isolate those that the function isolates."""
    known = set("".join(word for word, at in trained.index.items() if at not in (0, spec.unknown_id)))
    isolated = [each for each in spec.filters if trained.index.get(each) in trained.effect(f"word{each}")]
    filters = [each for each in spec.filters if each not in known]
    return replace(spec, filters="".join(filters), isolated="".join(isolated))
