"""How much of the data the vocabulary knows, and the signs of a text step that export was not told of.

A vocabulary holds the most frequent words of its training texts. So if a word is more frequent in the data
than half the vocabulary and is still missing, training either dropped it or changed it. It was changed if its
stem or its parts are in the vocabulary instead.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from edgeclf.export.report import Coverage
from edgeclf.importers.words import Words
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import shortened
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.writing_systems import SYLLABIC, WITHOUT_SPACES

_FEWEST_TEXTS, _MOST_FREQUENT = 5, 1000  # for a word to count as frequent
_SHORTEST_STEM, _LONGEST_ENDING = 4, 5  # with 3, "they" and "then" would be forms of "the"
# Some stop words look like another word with an ending. So the missing words must be most of their kind, at
# least this many, and this share of all the words in the data.
_OF_ONE_KIND, _OF_ALL_KINDS, _SHARE_OF_WORDS = (0.75, 5), (0.5, 3), 0.01
_SHORTEST_RUN, _SHARE_OF_RUNS = 3, 0.05  # in known words, and as a share of all the words in the data
_LONGEST_SEGMENT = 12
_EXAMPLES = 6
_PARTS = re.compile(r"[^\W_]+")

Change = tuple[str, str]  # its kind, and what the vocabulary has instead of the word


def _is_segmented(word: str) -> bool:
    """Return whether the word is in a script that people cut up with a segmenter."""
    return bool(WITHOUT_SPACES.search(word) or SYLLABIC.search(word))


class WordCounts:
    def __init__(self, texts: Sequence[str], whole_ids: Sequence[Array], words: Words) -> None:
        self._texts, self._words, spec = texts, words, words.spec
        self._has_single_words = 1 in spec.ngrams and spec.split != "character"
        self._uses: Counter[str] = Counter()
        self._texts_with: Counter[str] = Counter()
        for found in map(Tokenizer(replace(spec, ngrams=(min(spec.ngrams),)), {}).words, texts):
            self._uses.update(found)
            self._texts_with.update(set(found))
        self._empty = rows_without_known_word(whole_ids, words)

    @property
    def coverage(self) -> Coverage:
        unknown = sum(count for word, count in self._uses.items() if word not in self._words.vocabulary)
        return Coverage(100 * unknown / max(self._uses.total(), 1), 100 * len(self._empty) / len(self._texts))

    def undeclared_step(self, strict: bool) -> str | None:
        """Describe the evidence that training changed its texts, if there is any.

        `strict` is for a model that is known to clean its texts: missing words then count without a stem.
        """
        empty = [self._texts[row] for row in self._empty if self._texts[row].strip()]
        if 2 * len(empty) > (total := sum(bool(text.strip()) for text in self._texts)):
            examples = ", ".join(repr(shortened(text, 40)) for text in empty[:3])
            return f"{len(empty):,} of the {total:,} texts have no known word, such as {examples}."
        if not self._has_single_words:
            return None
        known = self._words.seen_words or self._words.vocabulary.keys()
        frequent = self._frequent_words()
        if changed := self._changed_words(frequent, known):
            examples = ", ".join(f"{word!r} (it has {instead!r})" for word, instead in changed[:_EXAMPLES])
            return f"The tokenizer lacks frequent words though it has their stems or parts: {examples}."
        if not strict:
            return None
        # Each such word may be rare, but the function must have removed a character that no known word has.
        alphabet = set("".join(known))
        missing = [word for word in frequent if word not in known]
        missing += [word for word, _ in self._uses.most_common() if not alphabet.issuperset(word)]
        if self._is_large_share(set(missing)):
            examples = ", ".join(
                repr(shortened(word, 40)) for word in list(dict.fromkeys(missing))[:_EXAMPLES]
            )
            return f"The tokenizer lacks frequent words: {examples}."
        return None

    def _frequent_words(self) -> list[str]:
        counts = [self._uses[word] for word in self._words.vocabulary if " " not in word]
        typical = median_low(counts or [0])
        ranked = [word for word, count in self._uses.most_common() if count >= typical]
        return [word for word in ranked if self._texts_with[word] >= _FEWEST_TEXTS][:_MOST_FREQUENT]

    def _is_large_share(self, words: Collection[str]) -> bool:
        return sum(self._uses[word] for word in words) >= _SHARE_OF_WORDS * self._uses.total() > 0

    def _runs_of_words(self, stems: "_Stems", known: Collection[str]) -> list[tuple[str, str]]:
        """Where a segmenter cut the training texts, hardly any uncut run of words is frequent."""
        unknown = [word for word, _ in self._uses.most_common() if word not in known and _is_segmented(word)]
        runs = {word: parts for word in unknown if len(parts := stems.segments(word)) >= _SHORTEST_RUN}
        if sum(self._uses[word] for word in runs) < _SHARE_OF_RUNS * self._uses.total():
            return []
        return [(shortened(word, 40), shortened(" ".join(parts), 40)) for word, parts in runs.items()]

    def _changed_words(self, frequent: list[str], known: Collection[str]) -> list[tuple[str, str]]:
        stems = _Stems(known)
        if runs := self._runs_of_words(stems, known):
            return runs
        changes = {word: change for word in frequent if (change := stems.change_of(word))}
        by_kind = defaultdict(list)
        for word, (kind, _) in changes.items():
            by_kind[kind].append(word)
        flagged = set()
        for group, (share, count) in [
            *((each, _OF_ONE_KIND) for each in by_kind.values()),
            ([*changes], _OF_ALL_KINDS),
        ]:
            missing = [word for word in group if word not in known]
            if len(missing) >= share * len(group) and len({changes[word][1] for word in missing}) >= count:
                flagged.update(missing)
        ranked = sorted(flagged, key=lambda word: (-self._uses[word], word))
        return (
            [(shortened(word, 40), changes[word][1]) for word in ranked]
            if self._is_large_share(ranked)
            else []
        )


class _Stems:
    """Finds what a word could have become in the vocabulary, in any language."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        # Lists of stop words hold most contractions, so one known word with an apostrophe clears them all.
        self._keeps_apostrophes = any("'" in word for word in known)
        # A stemmer may replace the last letter that it keeps: story becomes stori, and boring bore.
        self._by_start = {
            word[:-1]: word for word in known if len(word) >= _SHORTEST_STEM and word[-1] in "eiy"
        }

    def change_of(self, word: str) -> Change | None:
        plain = "".join(
            each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each)
        )
        for kind, other in (("case", word.lower()), ("accents", plain)):
            if other != word and other in self._known:
                return kind, other
        if "'" in word and self._keeps_apostrophes:
            return None
        parts = _PARTS.findall(word)
        if parts and parts != [word]:
            marks = "apostrophe" if "'" in word else "punctuation"
            if "".join(parts) in self._known:
                return marks, "".join(parts)
            if all(part in self._known for part in parts):
                return marks, " ".join(parts)
        if _is_segmented(word) and (parts := self.segments(word)):
            return "segments", " ".join(parts)
        return self._stemmed(word)

    def _stemmed(self, word: str) -> Change | None:
        shortest = 2 if SYLLABIC.match(word) else _SHORTEST_STEM
        for size in range(len(word) - 1, max(len(word) - _LONGEST_ENDING, 1) - 1, -1):
            stem = word[:size] if word[:size] in self._known else self._by_start.get(word[:size], word)
            if stem != word and len(stem) >= shortest:
                return f"-{word[size:]}", stem
        return None

    def segments(self, run: str) -> list[str]:
        """Return the known words that make up most of `run`, by longest match, or none."""
        found, at, longest = [], 0, min(_LONGEST_SEGMENT, len(run) - 1)
        while at < len(run):
            size = next((size for size in range(longest, 0, -1) if run[at : at + size] in self._known), 0)
            found += [run[at : at + size]] * bool(size)
            at += size or 1
        return found if len(found) > 1 and sum(map(len, found)) >= 0.8 * len(run) else []


def rows_without_known_word(whole_ids: Sequence[Array], words: Words) -> list[int]:
    reserved = [0, words.spec.unknown_id or 0, words.spec.start_id or 0]
    return [row for row, ids in enumerate(whole_ids) if np.isin(ids, reserved, kind="sort").all()]
