"""Access to Python's parse tree of a regular expression, for which `re` has no public interface."""

import re
from importlib import import_module
from typing import Any

_parser, _compiler = import_module("re._parser"), import_module("re._compiler")

Item = tuple[Any, Any]  # a kind of node, and its arguments

CHARACTERS = {"LITERAL", "NOT_LITERAL", "ANY", "IN"}
REPEATS = {"MAX_REPEAT", "MIN_REPEAT"}
UNBOUNDED: int = _parser.MAXREPEAT


def parse(pattern: str) -> Any:
    return _parser.parse(pattern)


def compiled(item: Item, flags: int, at_least: int | None = None) -> re.Pattern[str]:
    """Compile one node. With `at_least`, the pattern finds the start of that many consecutive matches."""
    state = _parser.State()
    state.flags = flags
    alone = _parser.SubPattern(state, [item])
    if at_least is not None:
        run = [(_parser.ASSERT_NOT, (-1, alone)), (_parser.MAX_REPEAT, (at_least, at_least, alone))]
        alone = _parser.SubPattern(state, run)
    pattern: re.Pattern[str] = _compiler.compile(alone)
    return pattern
