"""Turns a cleaning pattern into a deterministic automaton that finds the same matches as Python's `re`.

A state is the list of places in the pattern that are still possible, in the order in which `re` would try
them. A match ends the list, since `re` would never get to the places after it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.regex_program import JUMP, MATCH, SAVE, SPLIT, TEST, RegexProgram
from edgeclf.runtime.regex_tree import parse
from edgeclf.writers.c.character_classes import all_characters, matched_by

MAX_STATES = 256  # a state and a character class are each stored in one byte

Places = tuple[int, ...]


@dataclass(frozen=True)
class Automaton:
    """State 0 is failure and state 1 is the start. An empty match does not count."""

    classes: Array  # for each code point
    transitions: Array  # [states, classes]
    accepting: Array

    @property
    def lookahead(self) -> int | None:
        """The most characters that an attempt reads without accepting them, or None if there is no bound."""
        undecided = [
            {each for each in row if each and not self.accepting[each]} for row in self.transitions.tolist()
        ]
        depths: dict[int, int] = {}
        try:
            for state in TopologicalSorter(dict(enumerate(undecided))).static_order():
                depths[state] = 1 + max((depths[each] for each in undecided[state]), default=0)
        except CycleError:
            return None
        return max(depths.values())


def build_automaton(pattern: str) -> Automaton:
    """Raise ValueError, with the reason, if the pattern has no such automaton."""
    program = RegexProgram(parse(pattern))
    if program.has_anchors:
        raise ValueError(r"it has an anchor (^, $ or \b)")
    instructions = program.instructions
    classes, passes = _classes(instructions)
    states: list[Places] = [(), _follow(instructions, [0], may_match=False)]
    transitions = []
    for places in states:  # which grows as new states are found
        for kind in range(classes.max() + 1):
            moved = [at + 1 for at in places if at in passes and passes[at][kind]]
            if (target := _follow(instructions, moved)) not in states:
                states.append(target)
            transitions.append(states.index(target))
        if len(states) > MAX_STATES:
            raise ValueError(f"its automaton has more than {MAX_STATES} states")
    accepting = [len(instructions) - 1 in places for places in states]
    return Automaton(classes, np.array(transitions, np.uint8).reshape(len(states), -1), np.array(accepting))


def _classes(instructions: list[list[Any]]) -> tuple[Array, dict[int, Array]]:
    """Group the characters that no test tells apart. Also return which groups pass the test at each place."""
    tests = {at: each[1] for at, each in enumerate(instructions) if each[0] == TEST}
    members = {id(test): test for test in tests.values()}
    matched = {key: matched_by(test) for key, test in members.items()}
    every = np.array([np.zeros(len(all_characters()), bool), *matched.values()])
    starts = np.flatnonzero(np.diff(every, prepend=~every[:, :1]).any(axis=0))  # of runs of equal characters
    _, examples, of_run = np.unique(every[:, starts], axis=1, return_index=True, return_inverse=True)
    if len(examples) > MAX_STATES:
        raise ValueError(f"it tells apart more than {MAX_STATES} groups of characters")
    classes = np.repeat(of_run.ravel(), np.diff(starts, append=every.shape[1]))
    return classes, {at: matched[id(test)][starts[examples]] for at, test in tests.items()}


def _follow(instructions: list[list[Any]], starts: Iterable[int], may_match: bool = True) -> Places:
    """Return the tests that are reached from `starts` without reading a character, up to the first match."""
    found, seen, pending = list[int](), set(), list(starts)[::-1]
    while pending:
        operation, first, second, exit = instructions[at := pending.pop()]
        if operation == JUMP:
            pending.append(first)
        elif operation == SAVE:
            pending.append(at + 1)
        elif operation == SPLIT:
            pending += [second, first] if at not in seen else [exit] if exit else []
            seen.add(at)
        elif operation == MATCH and may_match:
            return (*found, at)
        elif operation == TEST and at not in found:
            found.append(at)
    return tuple(found)
