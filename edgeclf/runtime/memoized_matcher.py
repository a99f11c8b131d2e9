"""A backtracking regex matcher that memoizes visited states, and so runs in time linear in the text.

It tries alternatives in the same order as `re`, and uses `re` to test each character and anchor.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from edgeclf.runtime.regex_tree import CHARACTERS, REPEATS, UNBOUNDED, compiled

_MAX_INSTRUCTIONS = 20_000
# An instruction is [TEST, match function], [SAVE, slot], [JUMP, target], or [SPLIT, first, second, exit].
# A repeat's SPLIT has an exit, which it takes after an iteration that matched nothing.
_TEST, _SPLIT, _JUMP, _SAVE, _MATCH = range(5)
_GROUP_IN_REPLACEMENT = re.compile(r"\\([1-9\\])")

Slots = tuple[int, ...]  # the start and the end of each group


class MemoizedMatcher:
    """A parsed pattern, compiled to a small program, and its replacement."""

    def __init__(self, tree: Any, replacement: str) -> None:
        self._program: list[list[Any]] = []
        self._tests: dict[tuple[int, int], Any] = {}
        self._add(tree, tree.state.flags)
        self._emit(_MATCH)
        self._no_groups = (0,) * (2 * tree.state.groups)
        self._template = _GROUP_IN_REPLACEMENT.split(replacement)

    def _emit(self, *instruction: Any) -> list[Any]:
        if len(self._program) > _MAX_INSTRUCTIONS:
            raise ValueError("its repeats are too long when expanded")
        self._program.append([*instruction, None, None, None][:4])
        return self._program[-1]

    def _add(self, items: Any, flags: int) -> None:
        for item in items:
            kind, value = str(item[0]), item[1]
            if kind in CHARACTERS or kind == "AT":
                if (key := (id(item), flags)) not in self._tests:
                    self._tests[key] = compiled(item, flags).match
                self._emit(_TEST, self._tests[key])
            elif kind == "SUBPATTERN":
                group = value[0] or 0  # the slots of group 0 are not read
                self._emit(_SAVE, 2 * group)
                self._add(value[3], (flags | value[1]) & ~value[2])
                self._emit(_SAVE, 2 * group + 1)
            elif kind == "BRANCH":
                self._add_branches(value[1], flags)
            elif kind in REPEATS:
                self._add_repeat(value[0], value[1], value[2], flags, greedy=kind == "MAX_REPEAT")
            else:
                raise ValueError("it has look-around, back-references or atomic groups")

    def _add_branches(self, branches: list[Any], flags: int) -> None:
        jumps = []
        for branch in branches[:-1]:
            split = self._emit(_SPLIT, len(self._program) + 1)
            self._add(branch, flags)
            jumps.append(self._emit(_JUMP))
            split[2] = len(self._program)
        self._add(branches[-1], flags)
        for jump in jumps:
            jump[1] = len(self._program)

    def _add_repeat(self, low: int, high: int, body: Any, flags: int, greedy: bool) -> None:
        if low > _MAX_INSTRUCTIONS:
            raise ValueError("its repeats are too long when expanded")
        for _ in range(low):
            self._add(body, flags)
        splits = []
        for _ in range(1 if high == UNBOUNDED else high - low):
            splits.append(len(self._program))
            self._emit(_SPLIT)
            self._add(body, flags)
        if high == UNBOUNDED:
            self._emit(_JUMP, splits[0])
        end = len(self._program)
        for at in splits:
            self._program[at][1:] = (at + 1, end, end) if greedy else (end, at + 1, end)

    def _match(
        self, text: str, start: int, seen: dict[int, bytearray], nonempty: bool
    ) -> tuple[int, Slots] | None:
        """Return the end and the groups of the match that begins at `start`, or None if there is none."""
        program, choices = self._program, [(0, start, self._no_groups)]
        while choices:
            at, position, slots = choices.pop()
            while True:
                operation, first, second, exit = program[at]
                if operation == _TEST:
                    if not (found := first(text, position)):
                        break
                    at, position = at + 1, found.end()
                elif operation == _SPLIT:
                    if not seen[at][position]:
                        seen[at][position] = 1
                        choices.append((second, position, slots))
                        at = first
                    elif exit:
                        at = exit
                    else:
                        break
                elif operation == _JUMP:
                    at = first
                elif operation == _SAVE:
                    at, slots = at + 1, (*slots[:first], position, *slots[first + 1 :])
                elif nonempty and position == start:
                    break
                else:
                    return position, slots
        return None

    def _matches(self, text: str) -> Iterator[tuple[int, int, Slots]]:
        # A state that failed from one starting position fails from any other, so they all share this record.
        seen: dict[int, bytearray] = defaultdict(lambda: bytearray(len(text) + 1))
        start, after_empty_match = 0, False
        while start <= len(text):
            if found := self._match(text, start, seen, nonempty=after_empty_match):
                yield start, *found
                start, after_empty_match = found[0], found[0] == start
                for positions in seen.values():
                    positions[start] = 0  # the successful match visited these states, so they did not fail
            else:
                start, after_empty_match = start + 1, False

    def substitute(self, text: str) -> str:
        """Return `text` with every match replaced, as `re.sub` would."""
        pieces, done = [], 0
        for start, end, slots in self._matches(text):
            pieces.append(text[done:start])
            for at, part in enumerate(self._template):
                is_group = at % 2 and part != "\\"
                pieces.append(text[slots[2 * int(part)] : slots[2 * int(part) + 1]] if is_group else part)
            done = end
        return "".join([*pieces, text[done:]])
