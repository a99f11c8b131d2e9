r"""`re.sub` in time linear in the text.

Python's `re` backtracks: `\S+@\S+` takes quadratic time on one long word, and `(\w+\s?)+:` exponential time
on a sentence. It still gets every text on which its work is sure to be small, which is nearly all of them.
The others go to a matcher that is slower for each character, but never tries anything twice.
"""

import re
from typing import Any

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.memoized_matcher import MemoizedMatcher
from edgeclf.runtime.regex_tree import CHARACTERS, REPEATS, Item, compiled, parse

MAX_MATCHED_SLOWLY = 1_000_000  # characters
_STEPS_A_CHARACTER = 4096  # the most that re may spend on each place where a match could start
_SHORT_REPEAT = 16


class _Backtracking:
    """Finds the choices that `re` may have to take back: those after which the match can still fail."""

    def __init__(self, tree: Any) -> None:
        self.runs: list[tuple[Item, int]] = []  # repeated characters, each a factor as large as its run
        self.factor = 1.0  # of all other choices; infinite if they can multiply without a bound
        self._visit(tree, tree.state.flags, may_fail=False)

    def _visit(self, items: Any, flags: int, may_fail: bool) -> bool:
        """`may_fail` is about what follows `items`. Return the same about `items` and what follows."""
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
                self.runs.append((body[0], flags))
            elif may_fail:
                self.factor *= high - low + 1
        elif not may_fail and low <= 1:  # a finished iteration is never entered again
            self._visit(body, flags, may_fail=False)
        elif high <= _SHORT_REPEAT and self.factor < _STEPS_A_CHARACTER:
            self.factor *= high - low + 1
            for _ in range(high):
                self._visit(body, flags, may_fail=True)
        else:
            self.factor = float("inf")


class LinearSubstitution:
    """Raises re.error or ValueError for a pattern that is wrong, too large, or of a kind that RE2 lacks."""

    def __init__(self, pattern: str, replacement: str) -> None:
        self._pattern, self._replacement, tree = re.compile(pattern), replacement, parse(pattern)
        self._pattern.sub(replacement, "")
        self._matcher = MemoizedMatcher(tree, replacement)
        risk = _Backtracking(tree)
        # With runs shorter than this, the product of all factors stays within the allowed steps.
        self._short = int((_STEPS_A_CHARACTER / risk.factor) ** (1 / max(len(risk.runs), 1)))
        self._long_runs = [compiled(item, flags, self._short) for item, flags in risk.runs]
        self._always_safe = bool(self._short) and not risk.runs
        self._required = [compiled(item, tree.state.flags) for item in tree if str(item[0]) in CHARACTERS]

    def _is_safe(self, text: str) -> bool:
        if len(text) < self._short or self._always_safe:
            return True
        return bool(self._short) and not any(run.search(text) for run in self._long_runs)

    def __call__(self, text: str) -> str:
        if self._required and not self._required[-1].search(text):
            return text
        if self._is_safe(text):
            return self._pattern.sub(self._replacement, text)
        if len(text) > MAX_MATCHED_SLOWLY:
            raise EdgeclfError(
                f"The cleaning pattern {self._pattern.pattern} would take too long on this text of "
                f"{len(text):,} characters. For such texts, the limit is {MAX_MATCHED_SLOWLY:,}."
            )
        return self._matcher.substitute(text)
