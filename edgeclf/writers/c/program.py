"""A builder for the body of one C function, with its constants and its memory in the workspace."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from edgeclf.runtime.arrays import Array

MAX_LANES = 16  # of any vector form. An array has this much room after its end, for whole-vector access.

_C_TYPES = {"float32": "float", "uint8": "unsigned char"}  # the others are named as in NumPy, with _t
_PER_LINE = 32


def padded(size: int, multiple: int = MAX_LANES) -> int:
    return size + -size % multiple


def float_literal(value: float) -> str:
    """Return the shortest literal that reads back as the same float32."""
    return f"{np.float32(value)!s}f"


def declaration(name: str, values: Array) -> str:
    """Return the definition of a constant array. C has no empty arrays, so one gets a zero."""
    flat = values.ravel() if values.size else np.zeros(1, values.dtype)
    texts = (
        [f"{each}f" for each in flat.astype(str)] if flat.dtype.kind == "f" else list(map(str, flat.tolist()))
    )
    lines = ",\n".join(",".join(texts[at : at + _PER_LINE]) for at in range(0, len(texts), _PER_LINE))
    c_type = _C_TYPES.get(values.dtype.name, f"{values.dtype.name}_t")
    return f"static const {c_type} {name}[{len(texts)}] ALIGNED = {{\n{lines}}};\n"


def smallest_unsigned(values: "Array | list[int]") -> Array:
    return np.array(values, np.min_scalar_type(int(np.max(values, initial=0))))


@dataclass
class _Scope:
    used: dict[str, int]  # elements of the workspace's floats and ints
    made: dict[Hashable, str] = field(default_factory=dict)


class Program:
    """Memory is a stack: what a block allocates is free again when the block ends."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.constants: dict[str, Array] = {}
        self.peak = {"floats": 1, "ints": 1}
        self._scopes = [_Scope({"floats": 0, "ints": 0})]
        self._constant_names: dict[Hashable, str] = {}
        self._bodies: list[dict[str, str]] = []
        self._numbers = count()

    @property
    def in_block(self) -> bool:
        return len(self._scopes) > 1

    def emit(self, *lines: str) -> None:
        self.lines += ["    " * len(self._scopes) + line for line in lines]

    def name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def integer(self, stem: str, expression: str) -> str:
        """Evaluate an integer expression here, and return the name of its variable."""
        self.emit(f"const int32_t {(name := self.name(stem))} = {expression};")
        return name

    def struct(self, c_type: str, *fields: object) -> str:
        """Define a constant struct here, and return its name."""
        self.emit(f"const {c_type} {(name := self.name(c_type))} = {{{', '.join(map(str, fields))}}};")
        return name

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(f"{header} {{".lstrip())
        self._scopes.append(_Scope(dict(self._scopes[-1].used)))
        yield
        self._scopes.pop()
        self.emit("}")

    def constant(self, stem: str, values: Array) -> str:
        """Return the name of a constant array. Equal arrays are stored once."""
        key = (values.tobytes(), values.dtype)
        if key not in self._constant_names:
            self._constant_names[key] = name = self.name(stem)
            self.constants[name] = np.pad(values.ravel(), (0, MAX_LANES))
        return self._constant_names[key]

    def allocate(self, size: int, memory: str = "floats") -> str:
        """Return a pointer to `size` elements of the workspace's "floats" or "ints"."""
        used = self._scopes[-1].used
        start, used[memory] = used[memory], used[memory] + padded(size) + MAX_LANES
        self.peak[memory] = max(self.peak[memory], used[memory])
        return f"({memory} + {start})"

    def once(self, key: Hashable, make: Callable[[], str]) -> str:
        """Return what `make` gives, and call it only if it has not run in this block or one around it."""
        for scope in self._scopes:
            if key in scope.made:
                return scope.made[key]
        self._scopes[-1].made[key] = made = make()
        return made

    @contextmanager
    def loop_body(self) -> Iterator[list[str]]:
        """Collect the definitions of `value` into the yielded list, for a loop that is emitted afterwards.

        Meanwhile, `emit` still adds code before that loop.
        """
        lines: list[str] = []
        self._bodies.append({})
        yield lines
        lines += [f"const vec {name} = {expression};" for expression, name in self._bodies.pop().items()]

    def value(self, expression: str) -> str:
        """Return a variable for a vector expression in the current loop body, which computes it once."""
        return self._bodies[-1].setdefault(expression, f"v{len(self._bodies[-1])}")
