"""Translation of a Python regular expression to RE2 syntax, which apps in other languages can use."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from edgeclf.runtime.regex_tree import REPEATS, parse

_MAX_REPEAT, _MAX_WAYS = 1000, 200
_CLASSES = {"DIGIT": r"\p{Nd}", "WORD": r"\p{L}\p{N}_", "SPACE": r"\t-\r\x1c-\x1f\x85\p{Z}"}
_ANCHORS = {
    "AT_BEGINNING": "^",
    "AT_BEGINNING_STRING": r"\A",
    "AT_END": "$",
    "AT_END_STRING": r"\z",
    "AT_BOUNDARY": r"\b",
    "AT_NON_BOUNDARY": r"\B",
}
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
_UNSUPPORTED = {"ASSERT": "look-around", "ASSERT_NOT": "look-around", "GROUPREF": "back-references"}


def to_re2(pattern: str, may_match_nothing: bool) -> str:
    """Return the equivalent RE2 pattern, or raise ValueError if there is none.

    Python and RE2 replace empty matches in different places, so set `may_match_nothing` only if the matches
    are deleted.
    """
    tree = parse(pattern)
    if not may_match_nothing and not tree.getwidth()[0]:
        raise ValueError("it can match the empty text. Make it match at least one character")
    flags, whole = _flags(tree.state.flags), _sequence(tree)
    # After an empty match, Python tries for a longer one in the same place, and RE2 does not. Deleting the
    # empty text changes nothing, so RE2 gets only the other ways to match.
    ways = list(islice(_ways_to_match(tree), _MAX_WAYS + 1))
    if len(ways) > _MAX_WAYS:
        raise ValueError("it can match the empty text in too many ways. Split it into simpler rules")
    return (f"(?{flags})" if flags else "") + ("|".join(text for text, consumes in ways if consumes) or whole)


def _ways_to_match(items: Any) -> Iterator[tuple[str, bool]]:
    """Yield alternatives in the order that Python tries them, and whether each consumes characters."""
    if not items or items.getwidth()[0]:
        yield _sequence(items), bool(items)
        return
    for start, consumes in _ways_to_match_item(str(items[0][0]), items[0][1]):
        ends = [(_sequence(items[1:]), True)] if consumes else _ways_to_match(items[1:])
        yield from ((start + end, more) for end, more in ends)


def _ways_to_match_item(kind: str, value: Any) -> Iterable[tuple[str, bool]]:
    if kind == "BRANCH":
        return chain.from_iterable(map(_ways_to_match, value[1]))
    if kind == "SUBPATTERN":
        flags = _flag_changes(value)
        return ((f"(?{flags}:{text})", consumes) for text, consumes in _ways_to_match(value[3]))
    if kind not in REPEATS or value[1] == 0:
        return [(_item(kind, value), False)]
    once = _ways_to_match(value[2]) if value[1] == 1 else [(_item(kind, (1, *value[1:])), True)]
    never = [("", False)] * (value[0] == 0)
    return chain(once, never) if kind == "MAX_REPEAT" else chain(never, once)


def _flag_changes(group: Any) -> str:
    """Return the flags that a group turns on and off, such as "i-s"."""
    return _flags(group[1]) + (f"-{_flags(group[2])}" if _flags(group[2]) else "")


def _flags(flags: int) -> str:
    if flags & re.ASCII:
        raise ValueError("write [A-Za-z0-9_] and the like instead of (?a)")
    return "".join(letter for flag, letter in _FLAGS.items() if flags & flag)


def _character(code: int) -> str:
    return chr(code) if chr(code).isascii() and chr(code).isalnum() else f"\\x{{{code:x}}}"


def _sequence(items: Any) -> str:
    return "".join(_item(str(kind), value) for kind, value in items)


def _item(kind: str, value: Any) -> str:
    match kind:
        case "LITERAL":
            return _character(value)
        case "NOT_LITERAL":
            return f"[^{_character(value)}]"
        case "ANY":
            return "."
        case "AT":
            return _ANCHORS[str(value)]
        case "IN":
            return _set([(str(member), content) for member, content in value])
        case "BRANCH":
            return f"(?:{'|'.join(map(_sequence, value[1]))})"
        case "SUBPATTERN":
            return f"({'' if value[0] else f'?{_flag_changes(value)}:'}{_sequence(value[3])})"
        case "MAX_REPEAT" | "MIN_REPEAT":
            low, high, items = value
            high = None if str(high) == "MAXREPEAT" else high
            if max(low, high or 0) > _MAX_REPEAT:
                raise ValueError(f"RE2 can repeat at most {_MAX_REPEAT} times. Use + or *")
            if (high is None or high > 1) and not items.getwidth()[0]:
                raise ValueError("it repeats a group that can match the empty text. Rewrite that group")
            count = f"{{{low},{'' if high is None else high}}}"
            return f"(?:{_sequence(items)}){count}{'?' * (kind == 'MIN_REPEAT')}"
    raise ValueError(f"RE2 does not support {_UNSUPPORTED.get(kind, 'such groups or repeats')}. Rewrite it")


def _set(members: list[tuple[str, Any]]) -> str:
    """Translate a character class. Negated classes inside it become separate alternatives."""
    negated, inside, complements = members[0][0] == "NEGATE", "", []
    for kind, value in members[negated:]:
        if kind == "LITERAL":
            inside += _character(value)
        elif kind == "RANGE":
            inside += "-".join(map(_character, value))
        elif "_NOT_" in str(value):
            complements.append(f"[^{_CLASSES[str(value).rpartition('_')[2]]}]")
        else:
            inside += _CLASSES[str(value).rpartition("_")[2]]
    if negated and complements:
        raise ValueError(r"RE2 has no Unicode \W, \D or \S inside [^...]. List the characters instead")
    choices = [f"[{'^' * negated}{inside}]"] * bool(inside) + complements
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"
