"""Chooses how the bundle splits raw texts, so that it finds the words that the user's function works on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from edgeclf.export.check.stems import needs_segmenter
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

_TEXTS, _WORDS = 300, 1000  # the most on which the function is probed
_CASED_SHARE = 0.002  # case is kept if it changes the function's result for this share of all words
_SEGMENTED = 1.2  # a function is a segmenter if it finds this many times as many words as there are


def single_words(spec: TextSpec) -> TextSpec:
    """Return the settings that only split a text into words."""
    return replace(spec, ngrams=(1,), rewrites=()) if spec.has_spaced_words else spec


def choose_splitting(spec: TextSpec, trained: TrainedPipeline, texts: Sequence[str]) -> TextSpec:
    """Adapt the declared settings to the function's case, punctuation and segmenting."""
    spec = replace(
        spec, start_id=trained.tokenizer.spec.start_id, unknown_id=trained.tokenizer.spec.unknown_id
    )
    if not spec.has_spaced_words:
        return spec
    texts = texts[:_TEXTS]
    if spec.filters != trained.tokenizer.spec.filters:
        spec = _with_known_punctuation(spec, trained)
    split = Tokenizer(replace(single_words(spec), lower="none", longest_match=False), {}).words
    unspaced = list(filter(needs_segmenter, texts))
    if sum(map(len, map(trained.indices, unspaced))) > _SEGMENTED * sum(map(len, map(split, unspaced))):
        spec = replace(spec, longest_match=True)

    counts = Counter(word for text in texts for word in split(text))
    frequent = [word for word, _ in counts.most_common(_WORDS)]

    def case_matters(word: str) -> bool:
        return trained.effect(word) != trained.effect(word.lower())

    if spec.lower == "none":
        return (
            spec if any(case_matters(word.title()) for word in frequent) else replace(spec, lower="unicode")
        )
    is_cased = sum(counts[word] for word in filter(case_matters, frequent)) > _CASED_SHARE * counts.total()
    return replace(spec, lower="none") if is_cased else spec


def _with_known_punctuation(spec: TextSpec, trained: TrainedPipeline) -> TextSpec:
    """Stop filtering the characters that the vocabulary has, and isolate those that the function isolates."""
    known = set("".join(word for word, at in trained.index.items() if at not in (0, spec.unknown_id)))
    isolated = [each for each in spec.filters if trained.index.get(each) in trained.effect(f"word{each}")]
    filters = [each for each in spec.filters if each not in known]
    return replace(spec, filters="".join(filters), isolated="".join(isolated))
