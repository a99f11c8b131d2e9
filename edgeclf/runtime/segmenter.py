"""Splits scripts without spaces, such as Chinese, Japanese and Thai, into known words by longest match."""

import re
from collections.abc import Collection, Iterable

from edgeclf.runtime.text_spec import TextSpec

# Thai to Burmese, Khmer, and everything from general punctuation on, which includes kana, Han and Hangul.
UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u2000-\U0010ffff]"
_LONGEST_WORD = 32  # characters; this bounds the work at each position


def dictionary_of(spec: TextSpec, vocabulary: Iterable[str]) -> list[str]:
    """Return the words to match: those of a script without spaces that the tokenizer tells apart."""
    entries = " ".join([*vocabulary, *spec.dropped, *dict(spec.rewrites)])
    is_unspaced = re.compile(UNSPACED).search
    return sorted({word for word in entries.split(" ") if len(word) <= _LONGEST_WORD and is_unspaced(word)})


class Segmenter:
    """Puts spaces around the longest word that starts at each position, from left to right."""

    def __init__(self, words: Collection[str]) -> None:
        prefixes = (word[:size] for word in words for size in range(1, len(word)))
        self._is_word = dict.fromkeys(prefixes, False) | dict.fromkeys(words, True)
        self._split_by_script = re.compile(f"({UNSPACED}+)").split

    def segmented(self, text: str) -> str:
        """Return the text with spaces around each match, and around each unmatched run of such a script."""
        if text.isascii():
            return text
        pieces, look_up, size = list[str](), self._is_word.get, len(text)
        at = unmatched = 0
        while at < size:
            end, word_end = at + 1, 0
            while end <= size and (is_word := look_up(text[at:end])) is not None:
                if is_word:
                    word_end = end
                end += 1
            if not word_end:
                at += 1
                continue
            if unmatched < at:
                pieces += self._split_by_script(text[unmatched:at])
            pieces.append(text[at:word_end])
            at = unmatched = word_end
        return " ".join(pieces + self._split_by_script(text[unmatched:]))
