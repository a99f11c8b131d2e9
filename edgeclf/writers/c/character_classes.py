"""Sorts all Unicode characters into classes, for `class_in` in `templates/characters.c`."""

import re
import sys
from functools import cache

import numpy as np

from edgeclf.runtime.arrays import Array

_ASCII = 128


@cache
def all_characters() -> str:
    return np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def matched_by(pattern: re.Pattern[str]) -> Array:
    """Return, for each code point, whether a pattern for one character matches it."""
    # A matched character is replaced by a zero, and the NUL character needs its own test.
    codes = np.frombuffer(pattern.sub("\0", all_characters()).encode("utf-32-le", "surrogatepass"), "<u4")
    return np.concatenate([[bool(pattern.match("\0"))], codes[1:] == 0])


def class_table(classes: Array) -> Array:
    """Return the table for a class number, below 256, for each code point."""
    classes = classes.astype(np.int64)
    starts = _ASCII + np.flatnonzero(np.diff(classes[_ASCII:], prepend=-1))
    return np.concatenate([classes[:_ASCII], starts << 8 | classes[starts]]).astype(np.uint32)


@cache
def case_table() -> Array:
    """Return the table of characters that are uncased (0), cased (1), or ignored in deciding on case (2).

    Python does not expose these classes, but shows them in how it lower-cases a sigma before each character.
    """
    classes = [
        1 if f"aΣ{each}".lower()[1] == "σ" else 2 * (f"aΣ{each}a".lower()[1] == "σ")
        for each in all_characters()
    ]
    return class_table(np.array(classes))


@cache
def small_letters() -> dict[int, str]:
    """Return the lower case of each non-ASCII character that has one, by code point in ascending order."""
    return {ord(each): each.lower() for each in all_characters()[_ASCII:] if each.lower() != each}
