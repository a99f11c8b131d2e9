"""Cross-validation of a compiled tokenizer: a text is read with the words of other texts only."""

import string
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from edgeclf.export.preprocess.candidates import Candidates, public_words
from edgeclf.export.preprocess.entries import compiled_tokenizer
from edgeclf.export.preprocess.splitting import Splitting, word_splitter
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer, to_utf8

_FOLDS = 5


class Folds:
    """The candidate words from all the texts, and from all but each fold of them."""

    def __init__(
        self, splitting: Splitting, trained: TrainedPipeline, word_list: Sequence[str], texts: Sequence[str]
    ) -> None:
        self._splitting, self._trained, spec = splitting, trained, splitting.plain
        self._split = word_splitter(spec, trained.index)
        # Copies of a text count once, also if they differ in case or punctuation.
        counts = [Counter[str]() for _ in range(_FOLDS)]
        for words in {tuple(self._split(text)) for text in texts}:
            counts[_fold_of(words)].update(set(words))

        own = [*trained.index, *spec.dropped, *dict(spec.rewrites)]
        alone = word_splitter(replace(splitting.spec, cleaning=None, longest_match=False), ())
        listed = {word for word in own if alone(word) == [word]}
        listed.update(word for line in (*word_list, *public_words()) for word in self._split(line))
        listed.update(string.ascii_lowercase + string.digits if spec.split == "word" else ())
        total = sum(counts, Counter())
        self._without_fold = [Candidates(trained, listed, total - each) for each in counts]
        self._all = Candidates(trained, listed, total)

    def fold_of(self, text: str) -> int:
        return _fold_of(self._split(text))

    def words_by_fold(self, guesses: int) -> list[set[str]]:
        """Return the words for reading the texts of each fold, with up to this many guessed forms."""
        return [self._splitting.spellings(each.words(guesses)) for each in self._without_fold]

    def sequences(self, texts: Sequence[str], guesses: int) -> list[Array]:
        """Return each text's token ids, from a tokenizer to which the texts of its fold gave no words."""
        spec, trained = self._splitting.spec, self._trained
        tokenizers = [
            Tokenizer(*compiled_tokenizer(spec, trained, each)) for each in self.words_by_fold(guesses)
        ]
        return [tokenizers[self.fold_of(text)].all_ids(text) for text in texts]

    def final(self, guesses: int) -> tuple[TextSpec, dict[str, int]]:
        """Return the settings and the vocabulary with the words of all the texts."""
        words = self._splitting.spellings(self._all.words(guesses))
        return compiled_tokenizer(self._splitting.spec, self._trained, words)


def _fold_of(words: Sequence[str]) -> int:
    return zlib.crc32(to_utf8(" ".join(words))) % _FOLDS
