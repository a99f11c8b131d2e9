"""Measures vocabulary coverage, and detects text preprocessing in training that export was not told about.

A vocabulary holds the most frequent words of its training texts. So if a word is more frequent in the data
than half the vocabulary and is still missing, training either dropped it or changed it. It was changed if its
stem or its parts are in the vocabulary instead.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from edgeclf.export.check.stems import StemFinder, needs_segmenter
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import shortened
from edgeclf.runtime.tokenizer import Tokenizer

# A word counts as frequent if it is in at least _MIN_TEXTS texts, and among the top _MAX_FREQUENT_WORDS.
_MIN_TEXTS, _MAX_FREQUENT_WORDS = 5, 1000
# Some stop words look like another word plus a suffix. So missing words are evidence only if they reach a
# minimum (share, count) among the words with one kind of change, or with any kind, and make up
# _MIN_TOKEN_SHARE of all the tokens in the data.
_OF_ONE_KIND, _OF_ALL_KINDS, _MIN_TOKEN_SHARE = (0.75, 5), (0.5, 3), 0.01
# A token looks unsegmented if it splits into this many known words. Such tokens must reach this share.
_MIN_SEGMENTS, _MIN_UNSEGMENTED_SHARE = 3, 0.05
_EXAMPLES = 6


class WordCounts:
    """The word frequencies of the data, compared with the tokenizer's vocabulary."""

    def __init__(self, texts: Sequence[str], sequences: Sequence[Array], imported: ImportedTokenizer) -> None:
        self._texts, self._imported, spec = texts, imported, imported.spec
        self._has_single_words = 1 in spec.ngrams and spec.split != "character"
        self._counts: Counter[str] = Counter()
        self._text_counts: Counter[str] = Counter()  # the number of texts that have each word
        for found in map(
            Tokenizer(replace(spec, ngrams=(min(spec.ngrams),)), imported.vocabulary).words, texts
        ):
            self._counts.update(found)
            self._text_counts.update(set(found))
        self._empty = rows_without_known_word(sequences, imported)

    @property
    def coverage(self) -> Coverage:
        unknown = sum(count for word, count in self._counts.items() if word not in self._imported.vocabulary)
        unknown_percent = 100 * unknown / max(self._counts.total(), 1)
        return Coverage(unknown_percent, 100 * len(self._empty) / len(self._texts))

    def undeclared_preprocessing(self, strict: bool) -> str | None:
        """Describe the evidence that training preprocessed its texts, or return None if there is none.

        Set `strict` if the model is known to clean its texts. Missing words then count even without a stem.
        """
        empty = [self._texts[row] for row in self._empty if self._texts[row].strip()]
        if 2 * len(empty) > (total := sum(bool(text.strip()) for text in self._texts)):
            examples = ", ".join(repr(shortened(text, 40)) for text in empty[:3])
            return f"{len(empty):,} of the {total:,} texts have no known word, such as {examples}."
        if not self._has_single_words:
            return None
        known = self._imported.seen_words or self._imported.vocabulary.keys()
        frequent = self._frequent_words()
        if changed := self._changed_words(frequent, known):
            examples = ", ".join(f"{word!r} (it has {instead!r})" for word, instead in changed[:_EXAMPLES])
            return f"The tokenizer lacks frequent words though it has their stems or parts: {examples}."
        if not strict:
            return None
        # Rare words count too if they have a character that no known word has: cleaning must have removed it.
        alphabet = set("".join(known))
        missing = [word for word in frequent if word not in known]
        missing += [word for word, _ in self._counts.most_common() if not alphabet.issuperset(word)]
        missing = list(dict.fromkeys(missing))
        examples = ", ".join(repr(shortened(word, 40)) for word in missing[:_EXAMPLES])
        return f"The tokenizer lacks frequent words: {examples}." if self._is_large_share(missing) else None

    def _frequent_words(self) -> list[str]:
        """Return the words that are at least as frequent in the data as the vocabulary's median word."""
        counts = [self._counts[word] for word in self._imported.vocabulary if " " not in word]
        typical = median_low(counts or [0])
        ranked = [word for word, count in self._counts.most_common() if count >= typical]
        return [word for word in ranked if self._text_counts[word] >= _MIN_TEXTS][:_MAX_FREQUENT_WORDS]

    def _is_large_share(self, words: Collection[str]) -> bool:
        return sum(self._counts[word] for word in words) >= _MIN_TOKEN_SHARE * self._counts.total() > 0

    def _unsegmented_words(self, stems: StemFinder, known: Collection[str]) -> list[tuple[str, str]]:
        """Return the unknown tokens that split into known words, each with its split, if they are common.

        They show that training used a word segmenter. Each such token is rare, so all of them are counted.
        """
        unknown = [
            word for word, _ in self._counts.most_common() if word not in known and needs_segmenter(word)
        ]
        found = {word: parts for word in unknown if len(parts := stems.segments(word)) >= _MIN_SEGMENTS}
        if sum(self._counts[word] for word in found) < _MIN_UNSEGMENTED_SHARE * self._counts.total():
            return []
        return [(shortened(word, 40), shortened(" ".join(parts), 40)) for word, parts in found.items()]

    def _changed_words(self, frequent: list[str], known: Collection[str]) -> list[tuple[str, str]]:
        """Return the words that training seems to have changed, each with its form in the vocabulary."""
        stems = StemFinder(known)
        if found := self._unsegmented_words(stems, known):
            return found
        changes = {word: change for word in frequent if (change := stems.change_of(word))}
        by_kind = defaultdict(list)
        for word, (kind, _) in changes.items():
            by_kind[kind].append(word)
        flagged = set()
        groups = [(group, _OF_ONE_KIND) for group in by_kind.values()] + [(list(changes), _OF_ALL_KINDS)]
        for group, (share, count) in groups:
            missing = [word for word in group if word not in known]
            if len(missing) >= share * len(group) and len({changes[word][1] for word in missing}) >= count:
                flagged.update(missing)
        if not self._is_large_share(flagged):
            return []
        ranked = sorted(flagged, key=lambda word: (-self._counts[word], word))
        return [(shortened(word, 40), changes[word][1]) for word in ranked]


def rows_without_known_word(sequences: Sequence[Array], imported: ImportedTokenizer) -> list[int]:
    """Return the indices of the texts that have only padding, start and out-of-vocabulary ids."""
    reserved = [0, imported.spec.unknown_id or 0, imported.spec.start_id or 0]
    return [row for row, ids in enumerate(sequences) if np.isin(ids, reserved, kind="sort").all()]
