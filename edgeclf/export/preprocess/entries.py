"""Turns the function's effect on each word into a vocabulary and text settings."""

from collections.abc import Iterable
from dataclasses import replace

from edgeclf.export.check.stems import needs_segmenter
from edgeclf.export.preprocess.trained import UNKNOWN, UNKNOWN_WORD, TrainedPipeline
from edgeclf.runtime.text_spec import TextSpec

Effects = dict[str, tuple[int, ...]]


def compiled_tokenizer(
    spec: TextSpec, trained: TrainedPipeline, words: Iterable[str]
) -> tuple[TextSpec, dict[str, int]]:
    """Return the settings and the vocabulary under which each of the words gets the ids of training."""
    if not spec.has_spaced_words:
        return spec, trained.tokenizer.vocabulary
    effects = {word: trained.effect(word) for word in sorted(words)}
    if spec.longest_match:  # a segmenter may split a word on its own that it left whole in the training texts
        effects |= {word: (at,) for word, at in trained.index.items() if len(effects.get(word, ())) > 1}
    if spec.ngrams == (1,):
        return _with_ids_of_stems(spec, trained, effects)
    return _with_rewrites(spec, trained, effects), trained.tokenizer.vocabulary


def _is_too_short(spec: TextSpec, word: str) -> bool:
    return spec.split == "word" and len(word) == 1


def _with_ids_of_stems(
    spec: TextSpec, trained: TrainedPipeline, effects: Effects
) -> tuple[TextSpec, dict[str, int]]:
    """Store each word under the id that it leads to. Only a word that leads to several needs a rewrite."""
    vocabulary = {word: number for word, number in trained.index.items() if word not in effects}
    dropped, several = list[str](), Effects()
    for word, effect in effects.items():
        ids = effect if spec.unknown_id is not None else tuple(each for each in effect if each != UNKNOWN)
        if set(ids) - {UNKNOWN}:
            if len(ids) == 1 and not _is_too_short(spec, word):
                vocabulary[word] = ids[0]
            else:
                several[word] = ids
        elif not effect and (spec.unknown_id is not None or (spec.longest_match and needs_segmenter(word))):
            dropped.append(word)  # or else it would count as unknown, or be split into shorter words
    # In this order, the ids show nothing that the tokenizer's own did not, and a stem comes first.
    order = sorted(
        vocabulary, key=lambda word: (vocabulary[word], word not in trained.index, len(word), word)
    )
    spelling = {vocabulary[word]: word for word in reversed(order)} | {UNKNOWN: UNKNOWN_WORD}
    rewrites = [
        (word, " ".join(map(spelling.__getitem__, ids)))
        for word, ids in several.items()
        if spelling.keys() >= set(ids)
    ]
    spec = replace(spec, dropped=tuple(dropped), rewrites=tuple(rewrites))
    return spec, {word: vocabulary[word] for word in order}


def _with_rewrites(spec: TextSpec, trained: TrainedPipeline, effects: Effects) -> TextSpec:
    """Replace each word before the n-grams are formed. An entry for each pair of forms would be too many."""
    rewrites = []
    for word, effect in effects.items():
        unchanged = () if _is_too_short(spec, word) else (trained.index.get(word, UNKNOWN),)
        if effect != unchanged and (set(effect) != {UNKNOWN} or word in trained.index):
            rewrites.append((word, " ".join(map(trained.spelling.__getitem__, effect))))
    return replace(spec, rewrites=tuple(rewrites))
