"""Finds what a word could have become in a vocabulary: its stem, its parts, or its plain spelling."""

import re
import unicodedata
from collections.abc import Collection

from edgeclf.support.writing_systems import SYLLABIC, WITHOUT_SPACES

_SHORTEST_STEM, _LONGEST_ENDING = 4, 5  # with 3, "they" and "then" would be forms of "the"
_LONGEST_SEGMENT = 12
_PARTS = re.compile(r"[^\W_]+")

Change = tuple[str, str]  # its kind, and what the vocabulary has instead of the word


def is_segmented(word: str) -> bool:
    """Return whether the word is in a script that people cut up with a segmenter."""
    return bool(WITHOUT_SPACES.search(word) or SYLLABIC.search(word))


class Stems:
    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        # Lists of stop words hold most contractions, so one known word with an apostrophe clears them all.
        self._keeps_apostrophes = any("'" in word for word in known)
        # A stemmer may replace the last letter that it keeps: story becomes stori, and boring bore.
        self._by_start = {
            word[:-1]: word for word in sorted(known) if len(word) >= _SHORTEST_STEM and word[-1] in "eiy"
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
        if is_segmented(word) and (parts := self.segments(word)):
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
