"""Chooses the words that may enter the bundle. None of them can reveal what only one text has."""

import re
import string
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from edgeclf.export.preprocess.endings import Endings
from edgeclf.export.preprocess.trained import UNKNOWN, TrainedPipeline

_MIN_TEXTS = 2
_STOP_WORD_SHARE = 0.01  # of the texts that have the most frequent word
_MAX_GUESSES = 400_000  # bounds the calls of the user's function
_SHORTEST_STEM = 2


def public_words() -> list[str]:
    """Return words that a function is likely to drop or to spell out, whatever the data has."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    verbs = [
        "is",
        "are",
        "was",
        "were",
        "do",
        "does",
        "did",
        "have",
        "has",
        "had",
        "would",
        "could",
        "should",
        "must",
        "might",
        "need",
        "ca",
        "wo",
        "sha",
        "ai",
    ]
    negations = [verb + ending for verb in verbs for ending in ("", "n", "nt", "n't")]
    subjects = ["i", "you", "he", "she", "it", "we", "they", "that", "there", "who", "what", "let"]
    contracted = [word + ending for word in subjects for ending in ("'m", "'re", "'s", "'ve", "'ll", "'d")]
    others = ["ll", "ve", "just", "doing", "having", "theirs"]
    return [*ENGLISH_STOP_WORDS, *negations, *contracted, *others, *string.ascii_lowercase, *string.digits]


class Candidates:
    """The words from some texts and from lists, and as many guessed forms of the stems as are asked for."""

    def __init__(
        self, trained: TrainedPipeline, listed: Collection[str], text_counts: Mapping[str, int]
    ) -> None:
        """`text_counts` has the number of different texts with each word."""
        self._trained = trained
        frequent = max(_MIN_TEXTS + 1, _STOP_WORD_SHARE * max(text_counts.values(), default=0))
        # What the function removes may be private, such as a phone number. A stop word is frequent.
        shared = (
            word
            for word, count in text_counts.items()
            if count >= _MIN_TEXTS
            and (trained.effect(word) or (count >= frequent and not re.search(r"\d", word)))
        )
        certain = {*listed, *shared}
        # A function that returns ids has no stems to show, so the shortest word of each id stands in.
        by_length = sorted(certain if trained.gives_ids else (), key=lambda word: (-len(word), word))
        self._stems = {trained.effect(word)[0]: word for word in by_length if len(trained.effect(word)) == 1}
        self._stems |= trained.spelling
        self._stems.pop(UNKNOWN, None)
        endings = Endings({word: stem for word in certain if (stem := self._stem_of(word))})
        regular = (
            word for word in text_counts if (stem := self._stem_of(word)) and endings.is_common(word, stem)
        )
        self._words = certain.union(regular)

        uses: Counter[str] = Counter()
        for word, count in text_counts.items():
            uses[self._stem_of(word)] += count
        stems = {
            stem: uses[stem]
            for stem in self._stems.values()
            if len(stem) >= _SHORTEST_STEM and stem.isalpha()
        }
        self._guessed: list[str] = []
        self._more = self._confirmed(islice(endings.guesses(stems) if stems else (), _MAX_GUESSES))

    def _stem_of(self, word: str) -> str:
        """Return the known word that the function turns this one into, or nothing."""
        return self._stems.get((*self._trained.effect(word), UNKNOWN)[0], "")

    def _confirmed(self, guesses: Iterator[tuple[str, str]]) -> Iterator[str]:
        taken = set(self._words)
        for word, stem in guesses:
            if word not in taken and self._stem_of(word) == stem:
                taken.add(word)
                yield word

    def words(self, guesses: int) -> list[str]:
        """Return the words, with up to this many guessed forms that the function confirms."""
        self._guessed += islice(self._more, max(guesses - len(self._guessed), 0))
        return [*self._words, *self._guessed[:guesses]]
