"""Parsing of the `[export.cleaning]` table into a bundle's cleaning rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeclf.importers.tokenizers.re2_syntax import to_re2
from edgeclf.runtime.cleaning import Case, Cleaning, Replacement
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.linear_regex import LinearSubstitution
from edgeclf.support.files import read_text

_CASES: dict[object, Case] = {False: "none", True: "unicode", "ascii": "ascii"}
_REPLACEMENT = re.compile(r"([^\\]|\\\\|\\[1-9](?!\d))*")
_POSIX_CLASS = r"\[:(\^?[a-z]+):\]"
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t\x20",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": r"!-\x7e",
    "lower": "a-z",
    "print": r"\x20-\x7e",
    "punct": r"!-/:-@\x5b-`{-\x7e",
    "space": r"\x20\t-\r",
    "upper": "A-Z",
    "word": "_0-9A-Za-z",
    "xdigit": "0-9A-Fa-f",
}


def read_cleaning(table: Mapping[str, Any]) -> Cleaning:
    """Validate the table, and return its rules."""
    if not isinstance(table, Mapping):
        raise EdgeclfError("The cleaning setting must be a table. Put its rules under [export.cleaning].")
    rules = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := set(rules) - {"lower", "replace", "stop_words"}:
        raise EdgeclfError(f"Cleaning has no rule {min(unknown)!r}. Use lower, replace and stop-words.")
    lower, pairs, words = rules.get("lower", False), rules.get("replace", []), rules.get("stop_words", [])
    if not isinstance(lower, bool | str) or lower not in _CASES:
        raise EdgeclfError(f'The cleaning rule lower accepts true, false or "ascii", not {lower!r}.')
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise EdgeclfError("The cleaning rule replace needs a list of pairs, such as [['<br />', ' ']].")
    if isinstance(words, str | os.PathLike):
        words = read_text(Path(words)).split()
    if not _are_strings(words):
        raise EdgeclfError("The cleaning rule stop-words needs a list of words, or a file of them.")
    return Cleaning(_CASES[lower], tuple(_replacement(*pair) for pair in pairs), tuple(sorted(set(words))))


def _are_strings(values: Any) -> bool:
    is_collection = isinstance(values, list | tuple | set | frozenset)
    return is_collection and all(isinstance(each, str) for each in values)


def _is_pair(value: Any) -> bool:
    return _are_strings(value) and len(value) == 2


def _without_posix_classes(pattern: str) -> str:
    """Expand classes such as [[:punct:]], which TensorFlow supports but Python reads as plain characters."""

    def spelled_out(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        if found[1] not in _POSIX_CLASSES:
            raise ValueError(f"{found[0]} is not one of the classes {', '.join(_POSIX_CLASSES)}")
        return _POSIX_CLASSES[found[1]]

    def in_set(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        if re.fullmatch(_POSIX_CLASS, found[0]):
            raise ValueError(f"a POSIX class goes inside brackets, as in [{found[0]}]")
        return "[" + re.sub(rf"\\.|{_POSIX_CLASS}", spelled_out, found[1]) + "]"

    return re.sub(r"\\.|\[(\^?\]?(?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*+)\]", in_set, pattern, flags=re.DOTALL)


def _replacement(pattern: str, replacement: str) -> Replacement:
    """Return one replacement rule, with its pattern in both Python and RE2 syntax."""
    try:
        if not _REPLACEMENT.fullmatch(replacement):
            raise ValueError(r"its replacement may escape only \1 to \9 and \\")
        in_python = _without_posix_classes(pattern)
        re2 = to_re2(in_python, may_match_nothing=not replacement)
        LinearSubstitution(in_python, replacement)  # checks the groups and the size
        return Replacement(in_python, re2, replacement)
    except (re.error, ValueError, IndexError, OverflowError, RecursionError) as error:
        raise EdgeclfError(f"Cannot use the cleaning pattern {pattern}: {error}.") from None
