"""What stands in for the objects of a pickle, and the conversion of those stubs to plain values."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np


class Stub:
    """Stores the arguments and the state that a pickle gives it, and runs nothing."""

    name = ""  # that of the class or function which it stands for
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self, *arguments: Any) -> "Stub":
        return Stub(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    @property
    def fields(self) -> dict[str, Any]:
        """The attributes of the stored object."""
        return {as_text(name): value for name, value in self.state.items()}


class Unknown(Stub):
    """The stub for a class or function that edgeclf does not read."""


class StoredTokenizer(Stub):
    """The stub for a Keras Tokenizer."""


class StoredVectorizer(Stub):
    """The stub for scikit-learn's CountVectorizer and TfidfVectorizer."""


class StoredWeighting(Stub):
    """The stub for scikit-learn's TfidfTransformer."""


class StoredPipeline(Stub):
    """The stub for scikit-learn's Pipeline."""


class StoredEncoder(Stub):
    """The stub for scikit-learn's label encoders and binarizers."""


class StoredArray(Stub):
    """The stub for a NumPy array."""


class JoblibArray(Stub):
    """The stub for an array in a joblib file, whose `items` follow it outside the pickle's own opcodes."""

    items: Any = None


def as_text(value: Any) -> Any:
    """Decode bytes, which is how Python 2's strings are unpickled. Return any other value unchanged."""
    return value.decode() if isinstance(value, bytes) else value


def dtype_of(stored: Stub) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(as_text(stored.state[1]).replace("|", "=") + as_text(stored.arguments[0]))
    return dtype


def array_items(content: bytes, dtype: Stub, *_: Any) -> Any:
    """Return the values in an array's buffer as a flat list."""
    return np.frombuffer(content, dtype_of(dtype)).tolist()


def plain(value: Any) -> Any:
    """Return an array as a list or scalar, a label encoder as its classes, and anything else unchanged."""
    if isinstance(value, StoredEncoder):
        (classes,) = value.fields.get("categories_") or [value.fields["classes_"]]
        return plain(classes)
    if isinstance(value, JoblibArray):
        return value.items
    if isinstance(value, StoredArray):
        _, shape, dtype, _, content = value.state
        items = content if isinstance(content, list) else array_items(content, dtype)
        return items if shape else items[0]
    return value


def nested(value: Any) -> Iterator[Any]:
    """Yield `value`, and then the containers and stubs at any depth of its dicts, lists and tuples."""
    pending, seen = deque([value]), {id(value)}
    while pending:
        yield (current := pending.popleft())
        if isinstance(current, dict | list | tuple):
            for part in current.values() if isinstance(current, dict) else current:
                if isinstance(part, dict | list | tuple | set | frozenset | Stub) and id(part) not in seen:
                    seen.add(id(part))
                    pending.append(part)
