"""Finds the form that preprocessing may have given a word: its stem, its parts, or a plainer spelling."""

import re
import unicodedata
from collections.abc import Collection

from edgeclf.support.writing_systems import SYLLABIC, WITHOUT_SPACES

_SHORTEST_STEM, _LONGEST_SUFFIX = 4, 5  # with stems of 3, "they" would be a form of "the"
_LONGEST_SEGMENT = 12
_PARTS = re.compile(r"[^\W_]+")

Change = tuple[str, str]  # the kind of change, and the form of the word that is in the vocabulary


def needs_segmenter(word: str) -> bool:
    """Return whether the word is in a script that is usually split into words by a segmenter."""
    return bool(WITHOUT_SPACES.search(word) or SYLLABIC.search(word))


class StemFinder:
    """Looks up changed forms of words in a vocabulary."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        # Most contractions are stop words, so missing ones are no evidence if a known word has an apostrophe.
        self._keeps_apostrophes = any("'" in word for word in known)
        # A stemmer may replace the last letter that it keeps: "story" becomes "stori", "boring" "bore".
        self._by_prefix = {
            word[:-1]: word for word in sorted(known) if len(word) >= _SHORTEST_STEM and word[-1] in "eiy"
        }

    def change_of(self, word: str) -> Change | None:
        """Return a change that turns `word` into known words, or None if there is none."""
        decomposed = unicodedata.normalize("NFD", word)
        plain = "".join(each for each in decomposed if not unicodedata.combining(each))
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
        if needs_segmenter(word) and (parts := self.segments(word)):
            return "segments", " ".join(parts)
        return self._stemmed(word)

    def _stemmed(self, word: str) -> Change | None:
        shortest = 2 if SYLLABIC.match(word) else _SHORTEST_STEM
        for size in range(len(word) - 1, max(len(word) - _LONGEST_SUFFIX, 1) - 1, -1):
            stem = word[:size] if word[:size] in self._known else self._by_prefix.get(word[:size], word)
            if stem != word and len(stem) >= shortest:
                return f"-{word[size:]}", stem
        return None

    def segments(self, token: str) -> list[str]:
        """Split `token` into known words by longest match. Return [] unless they cover most of it."""
        found, at, longest = [], 0, min(_LONGEST_SEGMENT, len(token) - 1)
        while at < len(token):
            size = next((size for size in range(longest, 0, -1) if token[at : at + size] in self._known), 0)
            found += [token[at : at + size]] * bool(size)
            at += size or 1
        return found if len(found) > 1 and sum(map(len, found)) >= 0.8 * len(token) else []
