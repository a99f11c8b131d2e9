r"""A replacement for `re.sub` that runs in time linear in the length of the text.

Python's `re` backtracks: `\S+@\S+` needs quadratic time on one long word, and `(\w+\s?)+:` exponential time
on a sentence. `re` is still used whenever its work is provably small, which is true of nearly all texts.
The other texts go to a memoized matcher, which is slower per character but never repeats an attempt.
"""

import re
from typing import Any

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.memoized_matcher import MemoizedMatcher
from edgeclf.runtime.regex_tree import CHARACTERS, REPEATS, Item, compiled, parse

MAX_MATCHED_SLOWLY = 1_000_000  # characters
_MAX_STEPS_PER_CHARACTER = 4096  # the most steps that re may spend per starting position
_SHORT_REPEAT = 16  # a repeat with at most this many choices counts as a constant factor


class _BacktrackingEstimate:
    """An upper bound on the backtracking of a pattern, from the choices after which a match can fail."""

    def __init__(self, tree: Any) -> None:
        # Repeats of one character, such as \S+. Each multiplies the work by the length that it matches.
        self.long_repeats: list[tuple[Item, int]] = []
        self.factor = 1.0  # the product of all other choices, or infinity if that is unbounded
        self._visit(tree, tree.state.flags, may_fail=False)

    def _visit(self, items: Any, flags: int, may_fail: bool) -> bool:
        """Count the choices in `items`, given whether the rest of the pattern may fail.

        Return whether `items` and the rest of the pattern together may fail.
        """
        for kind, value in reversed(list(items)):
            if str(kind) == "SUBPATTERN":
                may_fail = self._visit(value[3], (flags | value[1]) & ~value[2], may_fail)
            elif str(kind) == "BRANCH":
                self.factor *= len(value[1]) if may_fail else 1
                may_fail = all([self._visit(each, flags, may_fail) for each in value[1]])  # noqa: C419
            elif str(kind) in REPEATS:
                self._repeat(value[0], value[1], value[2], flags, may_fail)
                may_fail = may_fail or value[0] > 0
            else:
                may_fail = True
        return may_fail

    def _repeat(self, low: int, high: int, body: Any, flags: int, may_fail: bool) -> None:
        if len(body) == 1 and str(body[0][0]) in CHARACTERS:
            if may_fail and high - low > _SHORT_REPEAT:
                self.long_repeats.append((body[0], flags))
            elif may_fail:
                self.factor *= high - low + 1
        elif not may_fail and low <= 1:  # a finished iteration is never entered again
            self._visit(body, flags, may_fail=False)
        elif high <= _SHORT_REPEAT and self.factor < _MAX_STEPS_PER_CHARACTER:
            self.factor *= high - low + 1
            for _ in range(high):
                self._visit(body, flags, may_fail=True)
        else:
            self.factor = float("inf")


class LinearSubstitution:
    """A compiled substitution. Call it with a text.

    The constructor raises re.error or ValueError if the pattern is invalid, too large or unsupported by RE2.
    """

    def __init__(self, pattern: str, replacement: str) -> None:
        self._pattern, self._replacement, tree = re.compile(pattern), replacement, parse(pattern)
        self._pattern.sub(replacement, "")  # raises if the replacement is invalid
        self._matcher = MemoizedMatcher(tree, replacement)
        estimate = _BacktrackingEstimate(tree)
        repeats = estimate.long_repeats
        # If every long repeat matches fewer characters than this, re stays within the allowed steps.
        self._safe_length = int((_MAX_STEPS_PER_CHARACTER / estimate.factor) ** (1 / max(len(repeats), 1)))
        self._unsafe_runs = [compiled(item, flags, self._safe_length) for item, flags in repeats]
        self._always_safe = bool(self._safe_length) and not repeats
        self._required = [compiled(item, tree.state.flags) for item in tree if str(item[0]) in CHARACTERS]
        # A rule such as [^a-z] matches at every word, and on ASCII, translating is much faster.
        self._ascii_table: dict[int, str | None] | None = None
        if len(tree) == len(self._required) == 1 and len(replacement) <= 1:
            replaced = (self._pattern.sub(replacement, chr(code)) for code in range(128))
            self._ascii_table = {code: each or None for code, each in enumerate(replaced)}

    def _is_safe(self, text: str) -> bool:
        if len(text) < self._safe_length or self._always_safe:
            return True
        return bool(self._safe_length) and not any(run.search(text) for run in self._unsafe_runs)

    def __call__(self, text: str) -> str:
        if self._ascii_table and text.isascii():
            return text.translate(self._ascii_table)
        if self._required and not self._required[-1].search(text):
            return text
        if self._is_safe(text):
            return self._pattern.sub(self._replacement, text)
        if len(text) > MAX_MATCHED_SLOWLY:
            raise EdgeclfError(
                f"The cleaning pattern {self._pattern.pattern} would take too long on this text of "
                f"{len(text):,} characters; the limit is {MAX_MATCHED_SLOWLY:,}. Shorten the text."
            )
        return self._matcher.substitute(text)
