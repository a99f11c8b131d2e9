"""The declared rules that clean a text before the tokenizer sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Case = Literal["none", "ascii", "unicode"]

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


@dataclass(frozen=True)
class Replacement:
    pattern: str  # for Python's re
    re2: str  # the same for RE2, whose \w, \d and \s know only ASCII
    replacement: str


@dataclass(frozen=True)
class Cleaning:
    """The steps apply in the order of the fields."""

    lower: Case = "none"
    replace: tuple[Replacement, ...] = ()
    stop_words: tuple[str, ...] = ()

    @classmethod
    def from_manifest(cls, record: dict[str, Any]) -> "Cleaning":
        replacements = tuple(Replacement(**each) for each in record["replace"])
        return cls(record["lower"], replacements, tuple(record["stop_words"]))

    def compiled(self) -> Callable[[str], str]:
        from edgeclf.runtime.linear_regex import LinearSubstitution  # most bundles have no rules

        substitutions = [LinearSubstitution(each.pattern, each.replacement) for each in self.replace]
        stop_words = frozenset(self.stop_words)

        def clean(text: str) -> str:
            if self.lower != "none":
                text = (
                    text.lower()
                    if self.lower == "unicode" or text.isascii()
                    else text.translate(_ASCII_LOWER)
                )
            for substitute in substitutions:
                text = substitute(text)
            return " ".join([word for word in text.split() if word not in stop_words]) if stop_words else text

        return clean
