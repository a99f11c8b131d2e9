"""The rules from [export.cleaning], which are applied to a text before it is tokenized."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Case = Literal["none", "ascii", "unicode"]

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def lower_cased(case: Case, text: str) -> str:
    if case == "none":
        return text
    return text.lower() if case == "unicode" or text.isascii() else text.translate(_ASCII_LOWER)


@dataclass(frozen=True)
class Replacement:
    """One regular expression substitution."""

    pattern: str  # for Python's re
    re2: str  # the same pattern for RE2, whose \w, \d and \s match only ASCII
    replacement: str


@dataclass(frozen=True)
class Cleaning:
    """The cleaning rules of a bundle. They are applied in the order of the fields."""

    lower: Case = "none"
    replace: tuple[Replacement, ...] = ()
    stop_words: tuple[str, ...] = ()

    @classmethod
    def from_manifest(cls, record: dict[str, Any]) -> "Cleaning":
        replacements = tuple(Replacement(**each) for each in record["replace"])
        return cls(record["lower"], replacements, tuple(record["stop_words"]))

    def compiled(self) -> Callable[[str], str]:
        """Return a function that applies the rules to a text."""
        from edgeclf.runtime.linear_regex import LinearSubstitution  # imported late: few bundles need it

        substitutions = [LinearSubstitution(each.pattern, each.replacement) for each in self.replace]
        stop_words = frozenset(self.stop_words)

        def clean(text: str) -> str:
            text = lower_cased(self.lower, text)
            for substitute in substitutions:
                text = substitute(text)
            return " ".join([word for word in text.split() if word not in stop_words]) if stop_words else text

        return clean
