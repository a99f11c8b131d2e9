"""Compiles a parsed regular expression to a small program, whose choices are in the order of `re`."""

from typing import Any

from edgeclf.runtime.regex_tree import CHARACTERS, REPEATS, UNBOUNDED, compiled

_MAX_INSTRUCTIONS = 20_000
# An instruction is [TEST, pattern], [SAVE, slot], [JUMP, target], or [SPLIT, first, second, exit].
# A repeat's SPLIT has an exit, which it takes after an iteration that matched nothing.
TEST, SPLIT, JUMP, SAVE, MATCH = range(5)


class RegexProgram:
    """The `instructions` of a pattern. Each TEST uses `re` to match one character or one anchor."""

    def __init__(self, tree: Any) -> None:
        self.instructions: list[list[Any]] = []
        self.has_anchors = False
        self._tests: dict[tuple[int, int], Any] = {}
        self._add(tree, tree.state.flags)
        self._emit(MATCH)

    def _emit(self, *instruction: Any) -> list[Any]:
        if len(self.instructions) > _MAX_INSTRUCTIONS:
            raise ValueError("its repeats are too long when expanded")
        self.instructions.append([*instruction, None, None, None][:4])
        return self.instructions[-1]

    def _add(self, items: Any, flags: int) -> None:
        for item in items:
            kind, value = str(item[0]), item[1]
            if kind in CHARACTERS or kind == "AT":
                if (key := (id(item), flags)) not in self._tests:
                    self._tests[key] = compiled(item, flags)
                self.has_anchors |= kind == "AT"
                self._emit(TEST, self._tests[key])
            elif kind == "SUBPATTERN":
                group = value[0] or 0  # the slots of group 0 are not read
                self._emit(SAVE, 2 * group)
                self._add(value[3], (flags | value[1]) & ~value[2])
                self._emit(SAVE, 2 * group + 1)
            elif kind == "BRANCH":
                self._add_branches(value[1], flags)
            elif kind in REPEATS:
                self._add_repeat(value[0], value[1], value[2], flags, greedy=kind == "MAX_REPEAT")
            else:
                raise ValueError("it has look-around, back-references or atomic groups")

    def _add_branches(self, branches: list[Any], flags: int) -> None:
        jumps = []
        for branch in branches[:-1]:
            split = self._emit(SPLIT, len(self.instructions) + 1)
            self._add(branch, flags)
            jumps.append(self._emit(JUMP))
            split[2] = len(self.instructions)
        self._add(branches[-1], flags)
        for jump in jumps:
            jump[1] = len(self.instructions)

    def _add_repeat(self, low: int, high: int, body: Any, flags: int, greedy: bool) -> None:
        if low > _MAX_INSTRUCTIONS:
            raise ValueError("its repeats are too long when expanded")
        for _ in range(low):
            self._add(body, flags)
        splits = []
        for _ in range(1 if high == UNBOUNDED else high - low):
            splits.append(len(self.instructions))
            self._emit(SPLIT)
            self._add(body, flags)
        if high == UNBOUNDED:
            self._emit(JUMP, splits[0])
        end = len(self.instructions)
        for at in splits:
            self.instructions[at][1:] = (at + 1, end, end) if greedy else (end, at + 1, end)
