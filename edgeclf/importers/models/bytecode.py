"""Tells which Python a stored lambda is for, and recompiles a simple one from Python 3.11 to 3.13.

Every version numbers its instructions differently, so another one's bytecode crashes or does something else.
"""

import ast
import marshal
from dis import opmap
from types import CodeType
from typing import Any

_START = 26  # in a marshalled code object, the instructions follow five counts, a type byte and their size
_SHARED = {2: "skip", 83: "return", 100: "constant", 116: "global", 124: "argument", 151: "skip"}
_SHARED |= {171: "call", 172: "keywords"}
_PYTHON_3_11 = _SHARED | {106: "plain attribute", 160: "plain attribute", 166: "skip"}
_PYTHON_3_12 = _SHARED | {106: "attribute"}
_PYTHON_3_13 = {34: "skip", 36: "return", 53: "call", 57: "call with keywords", 82: "attribute"}
_PYTHON_3_13 |= {83: "constant", 85: "argument", 91: "global", 149: "skip"}
_RESUME_3_11, _RESUME_3_13, _PRECALL = 151, 149, 166


def _instructions(dump: bytes) -> bytes:
    has_layout = len(dump) > _START and dump[_START - 5] & 0x7F == ord("s")
    return dump[_START:][: int.from_bytes(dump[_START - 4 : _START], "little")] if has_layout else b""


def may_be_for_this_python(dump: bytes) -> bool:
    """Return whether the code starts as this Python's does. That cannot tell 3.11 from 3.12."""
    prologue = bytes(opmap[name] for name in ("MAKE_CELL", "COPY_FREE_VARS"))
    return _instructions(dump)[::2].lstrip(prologue).startswith(bytes([opmap["RESUME"]]))


def recompiled(dump: bytes) -> CodeType | None:
    """Return the code for this Python if it only makes calls, like `lambda x: K.mean(x, axis=1)`."""
    raw = _instructions(dump)
    # The zeros between instructions are room for the interpreter's caches.
    steps = [(code, number) for code, number in zip(raw[::2], raw[1::2], strict=False) if code]
    tables = {
        _RESUME_3_11: _PYTHON_3_11 if _PRECALL in raw[::2] else _PYTHON_3_12,
        _RESUME_3_13: _PYTHON_3_13,
    }
    meanings = tables.get(raw[0], {}) if raw else {}
    kinds = [meanings.get(code, "") for code, _ in steps]
    # Without a call, which has PRECALL only in 3.11, the code of 3.11 and 3.12 cannot be told apart.
    if not all(kinds) or not any(kind.startswith("call") for kind in kinds):
        return None
    # Even loading the foreign instructions could crash, so the names and constants are read without them.
    harmless = bytes([opmap["NOP"], 0]) * (len(raw) // 2)
    try:
        tables_only = marshal.loads(dump[:_START] + harmless + dump[_START + len(raw) :])
        if tables_only.co_argcount != 1 or tables_only.co_nlocals != 1:
            return None
        body = _expression([(kind, step[1]) for kind, step in zip(kinds, steps, strict=True)], tables_only)
        parameters = ast.arguments([], [ast.arg(tables_only.co_varnames[0])], None, [], [], None, [])
        function = ast.Expression(ast.Lambda(parameters, body))
        module = compile(ast.fix_missing_locations(function), "<lambda>", "eval")
    except (EOFError, IndexError, TypeError, ValueError):  # a damaged file
        return None
    return next(each for each in module.co_consts if isinstance(each, CodeType))


def _expression(steps: list[tuple[str, int]], code: CodeType) -> ast.expr:
    """Run the instructions on a stack of syntax trees, and return the tree of the result."""
    stack: list[Any] = []
    keywords: tuple[str, ...] = ()
    for kind, number in steps:
        match kind:
            case "argument":
                stack.append(ast.Name(code.co_varnames[number], ast.Load()))
            case "constant":
                stack.append(ast.Constant(code.co_consts[number]))
            case "global":
                stack.append(ast.Name(code.co_names[number >> 1], ast.Load()))
            case "attribute" | "plain attribute":  # from 3.12 on, the lowest bit marks a method
                name = code.co_names[number >> (kind == "attribute")]
                stack.append(ast.Attribute(stack.pop(), name, ast.Load()))
            case "keywords":
                keywords = code.co_consts[number]
            case "call" | "call with keywords":
                keywords = keywords if kind == "call" else stack.pop().value
                named = [ast.keyword(name, stack.pop()) for name in reversed(keywords)][::-1]
                positional = [stack.pop() for _ in range(number - len(named))][::-1]
                stack.append(ast.Call(stack.pop(), positional, named))
                keywords = ()
    (result,) = stack
    assert isinstance(result, ast.expr)
    return result
