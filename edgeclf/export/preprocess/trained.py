"""The steps that training applied to a text: the user's function, and then the model's own tokenizer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from edgeclf.export.preprocess.function import UserFunction, is_ids
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.runtime.tokenizer import Tokenizer

UNKNOWN = -1  # the index of a word that the model does not know
UNKNOWN_WORD = "[UNK]"  # stands for such a word, so that the bundle need not spell it out
_PROBED_TEXTS = 20
_NONSENSE = ("qzxjvk", "xkqzwj", "jvqxzk", "wqkzxv")


class TrainedPipeline:
    """Gives a text's token ids as training computed them, and the effect of those steps on a single word.

    That effect is a tuple of word indices. An index is the word's token id, unless the model reads n-grams.
    """

    def __init__(
        self, function: UserFunction, tokenizer: ImportedTokenizer, model: KerasModel, texts: Sequence[str]
    ) -> None:
        self.function, self._id_count = function, model.id_count
        probed = [text for text in texts if text.strip()][:_PROBED_TEXTS]
        function.check_repeatable(probed)
        results = list(map(function, probed))
        self.gives_ids, self._pads = any(map(is_ids, results)), False
        if self.gives_ids:
            tokenizer = self._with_reserved_ids(tokenizer, model)
        elif not tokenizer.vocabulary:
            raise EdgeclfError(
                f"{function.name} returns words. Pass --tokenizer to turn them into token ids."
            )
        elif not all(isinstance(result, str) for result in results):
            tokenizer = _for_lists_of_words(tokenizer)
        self.tokenizer, spec = tokenizer, tokenizer.spec
        self._whole = Tokenizer(spec, tokenizer.vocabulary)
        self.index = tokenizer.vocabulary
        if spec.has_spaced_words and spec.ngrams != (1,):
            words = sorted({word for ngram in tokenizer.vocabulary for word in ngram.split(" ")})
            self.index, spec = {word: at for at, word in enumerate(words)}, replace(spec, ngrams=(1,))
        self._split, self._dropped = Tokenizer(spec, {}).words, frozenset(spec.dropped)
        self._effects: dict[str, tuple[int, ...]] = {}

    @cached_property
    def spelling(self) -> dict[int, str]:
        """The word of each index."""
        return {at: word for word, at in self.index.items()} | {UNKNOWN: UNKNOWN_WORD}

    def _with_reserved_ids(self, tokenizer: ImportedTokenizer, model: KerasModel) -> ImportedTokenizer:
        """Return the tokenizer with the start id and the out-of-vocabulary id that the function uses."""
        if model.bag or model.vectorizer is not None or tokenizer.spec.ngrams != (1,):
            raise EdgeclfError(
                f"{self.function.name} returns numbers, but this model's tokenizer has to compute those. "
                "Make it return the text or the words that training passed to the tokenizer."
            )
        of_nothing, *of_nonsense = map(self._result_or_nothing, ("", *_NONSENSE))
        self._pads = 0 in of_nothing
        start_id = next(filter(None, of_nothing), None)
        found = {each for ids in of_nonsense for each in ids if each != start_id and (each or not self._pads)}
        spec = replace(tokenizer.spec, start_id=start_id, unknown_id=found.pop() if len(found) == 1 else None)
        return replace(tokenizer, spec=spec)

    def _result_or_nothing(self, text: str) -> Any:
        try:
            return self.function(text)
        except EdgeclfError:  # a function for whole texts may reject an empty or a short one
            return ()

    def prepared(self, text: str) -> str:
        """Return the text that the tokenizer got in training."""
        result = self.function(text)
        return result if isinstance(result, str) else self.tokenizer.spec.separator.join(map(str, result))

    def ids(self, text: str) -> Array:
        """Return the text's token ids, without padding."""
        if not self.gives_ids:
            return self._whole.all_ids(self.prepared(text))
        ids = self.function(text)
        if not all(isinstance(each, int) and 0 <= each < self._id_count for each in ids):
            raise EdgeclfError(
                f"For the text {shortened(text, 40)!r}, {self.function.name} returns "
                f"{shortened(str(ids), 60)}, but the model accepts token ids from 0 to {self._id_count - 1}."
            )
        return np.array([each for each in ids if each or not self._pads], np.int32)

    def words(self, text: str) -> list[str]:
        """Return the words that the tokenizer finds in the function's result, or the ids as text."""
        if self.gives_ids:
            return list(map(str, self.indices(text)))
        return [word for word in self._split(self.prepared(text)) if word not in self._dropped]

    def indices(self, text: str) -> tuple[int, ...]:
        """Return the index of each word that training saw for this text."""
        if not self.gives_ids:
            return tuple(self.index.get(word, UNKNOWN) for word in self.words(text))
        spec = self.tokenizer.spec
        ids = self.ids(text).tolist()[spec.start_id is not None :]
        return tuple(UNKNOWN if each == spec.unknown_id else each for each in ids)

    def effect(self, word: str) -> tuple[int, ...]:
        """Return `indices` for one word. If the function rejects the word alone, it stays as it is."""
        if word not in self._effects:
            try:
                self._effects[word] = self.indices(word)
            except EdgeclfError:
                self._effects[word] = (self.index.get(word, UNKNOWN),)
        return self._effects[word]


def _for_lists_of_words(tokenizer: ImportedTokenizer) -> ImportedTokenizer:
    """Return the tokenizer without its filters if it was fitted on lists, to which Keras applies none.

    That shows in words with filtered characters. Without any, training may as well have joined the words.
    """
    spec, settings = tokenizer.spec, tokenizer.tokenizer_settings
    words = (word for word, number in tokenizer.vocabulary.items() if number not in (0, spec.unknown_id))
    if tokenizer.training_run or set(spec.filters).isdisjoint("".join(words)):
        return tokenizer
    return replace(
        tokenizer, spec=replace(spec, filters=""), tokenizer_settings=settings and settings | {"filters": ""}
    )
