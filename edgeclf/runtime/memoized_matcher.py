"""A backtracking regex matcher that memoizes visited states, and so runs in time linear in the text.

It tries alternatives in the same order as `re`, and uses `re` to test each character and anchor.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from edgeclf.runtime.regex_program import JUMP, SAVE, SPLIT, TEST, RegexProgram

_GROUP_IN_REPLACEMENT = re.compile(r"\\([1-9\\])")

Slots = tuple[int, ...]  # the start and the end of each group


class MemoizedMatcher:
    """A parsed pattern, compiled to a small program, and its replacement."""

    def __init__(self, tree: Any, replacement: str) -> None:
        self._program = RegexProgram(tree).instructions
        self._no_groups = (0,) * (2 * tree.state.groups)
        self._template = _GROUP_IN_REPLACEMENT.split(replacement)

    def _match(
        self, text: str, start: int, seen: dict[int, bytearray], nonempty: bool
    ) -> tuple[int, Slots] | None:
        """Return the end and the groups of the match that begins at `start`, or None if there is none."""
        program, choices = self._program, [(0, start, self._no_groups)]
        while choices:
            at, position, slots = choices.pop()
            while True:
                operation, first, second, exit = program[at]
                if operation == TEST:
                    if not (found := first.match(text, position)):
                        break
                    at, position = at + 1, found.end()
                elif operation == SPLIT:
                    if not seen[at][position]:
                        seen[at][position] = 1
                        choices.append((second, position, slots))
                        at = first
                    elif exit:
                        at = exit
                    else:
                        break
                elif operation == JUMP:
                    at = first
                elif operation == SAVE:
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
