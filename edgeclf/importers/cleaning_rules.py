"""The `[export.cleaning]` table as the rules of a bundle."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeclf.files import read_text
from edgeclf.importers.re2_syntax import to_re2
from edgeclf.runtime.cleaning import Case, Cleaning, Replacement
from edgeclf.runtime.errors import EdgeclfError

_CASES: dict[object, Case] = {False: "none", True: "unicode", "ascii": "ascii"}
_REPLACEMENT = re.compile(r"([^\\]|\\\\|\\[1-9](?!\d))*")


def read_cleaning(table: Mapping[str, Any]) -> Cleaning:
    if not isinstance(table, Mapping):
        raise EdgeclfError("Cleaning is a table of rules: [export.cleaning].")
    rules = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := set(rules) - {"lower", "replace", "stop_words"}:
        raise EdgeclfError(f"Cleaning has no rule {min(unknown)!r}. It takes lower, replace and stop-words.")
    lower, pairs, words = rules.get("lower", False), rules.get("replace", []), rules.get("stop_words", [])
    if not isinstance(lower, bool | str) or lower not in _CASES:
        raise EdgeclfError(f'Cleaning\'s lower takes true, false or "ascii"; not {lower!r}.')
    if not isinstance(pairs, list | tuple) or not all(
        _are_strings(pair) and len(pair) == 2 for pair in pairs
    ):
        raise EdgeclfError(
            "Cleaning's replace takes a list of pairs, such as [['<br />', ' '], ['[0-9]+', '']]."
        )
    if isinstance(words, str | os.PathLike):
        words = read_text(Path(words)).split()
    if not _are_strings(words):
        raise EdgeclfError("Cleaning's stop-words takes a list of words, or a file of them.")
    return Cleaning(_CASES[lower], tuple(_replacement(*pair) for pair in pairs), tuple(sorted(set(words))))


def _are_strings(values: Any) -> bool:
    return isinstance(values, list | tuple | set | frozenset) and all(
        isinstance(each, str) for each in values
    )


def _replacement(pattern: str, replacement: str) -> Replacement:
    try:
        if not _REPLACEMENT.fullmatch(replacement):
            raise ValueError(r"its replacement may escape only \1 to \9 and \\")
        re.sub(pattern, replacement, "")  # checks the groups
        return Replacement(pattern, to_re2(pattern, may_match_nothing=not replacement), replacement)
    except (re.error, ValueError, IndexError, OverflowError) as error:
        raise EdgeclfError(f"Cannot use the cleaning pattern {pattern}: {error}.") from None
