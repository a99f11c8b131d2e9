"""Safe reading of pickles. No class that a pickle names is imported, and the allowed ones get stubs."""

import io
import pickle
import re
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, explained

_TOKENIZER_MODULE = re.compile(r"(keras|tf_keras|tensorflow)[\w.]*[._]preprocessing\.text")


class _Stub:
    """A stub that stores the arguments and state that the pickle gives it, and runs nothing."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class StoredTokenizer(_Stub):
    """The stub for a pickled Keras Tokenizer."""

    @property
    def fields(self) -> dict[str, Any]:
        return {as_text(name): value for name, value in self.state.items()}


class _LabelEncoder(_Stub):
    """The stub for scikit-learn's LabelEncoder and LabelBinarizer."""


class _Array(_Stub):
    """The stub for a NumPy array."""


def as_text(value: Any) -> Any:
    """Decode bytes, which is how Python 2's strings are unpickled. Return any other value unchanged."""
    return value.decode() if isinstance(value, bytes) else value


def _dtype(stored: _Stub) -> Any:
    return np.dtype(as_text(stored.state[1]).replace("|", "=") + as_text(stored.arguments[0]))


def _items(content: bytes, dtype: _Stub, *_: Any) -> Any:
    """Return the values in an array's buffer as a list."""
    return np.frombuffer(content, _dtype(dtype)).tolist()


_ALLOWED: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (int, float, dict, list, set, frozenset)},
    "builtins.long": int,
    "builtins.object": _Stub,
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": dict,
    "collections.defaultdict": defaultdict,
    "copyreg._reconstructor": lambda kind, *_: kind(),
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "numpy.dtype": _Stub,
    "numpy.ndarray": _Stub,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, content: _items(content, dtype)[0],
    "numpy.core.numeric._frombuffer": _items,
    "sklearn.preprocessing.label.LabelEncoder": _LabelEncoder,
    "sklearn.preprocessing.label.LabelBinarizer": _LabelEncoder,
}
_RENAMED = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy._core": "numpy.core",
    "._label": ".label",
}


class _Refused(Exception):
    """The pickle names a class or function that is not allowed."""


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if _TOKENIZER_MODULE.fullmatch(module) and name == "Tokenizer":
            return StoredTokenizer
        known = module
        for other, usual in _RENAMED.items():
            known = known.replace(other, usual)
        if f"{known}.{name}" not in _ALLOWED:
            raise _Refused(f"{module}.{name}")
        return _ALLOWED[f"{known}.{name}"]


def plain(value: Any) -> Any:
    """Return an array as a list or scalar, a label encoder as its classes, and anything else unchanged."""
    if isinstance(value, _LabelEncoder):
        return plain({as_text(name): each for name, each in value.state.items()}["classes_"])
    if isinstance(value, _Array):
        _, shape, dtype, _, content = value.state
        items = content if isinstance(content, list) else _items(content, dtype)
        return items if shape else items[0]
    return value


def is_pickle(content: bytes) -> bool:
    # Protocols 0 and 1 have no header, but start with a class, dict or list and end in a full stop.
    old_start = re.match(rb"c(copy_?reg|collections)\r?\n|\([dl]p\d|[}\]]q|\(i", content)
    return content.startswith((b"\x80", b"\x93NUMPY")) or bool(old_start and content.rstrip().endswith(b"."))


def read_pickle(path: Path, content: bytes) -> Any:
    """Return the content of a pickle or a .npy file, which stores objects as a pickle after its header."""
    file = io.BytesIO(content)
    try:
        if content.startswith(b"\x93NUMPY"):
            npy = np.lib.format
            header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
            if not (dtype := header(file)[2]).hasobject:
                return np.frombuffer(file.read(), dtype).tolist()
        return plain(_Reader(file, encoding="bytes").load())
    except _Refused as refusal:
        raise EdgeclfError(
            f"{path} is a pickle that names {str(refusal)[:100]!r}, and edgeclf runs no stored code. "
            "Pickle only a Keras Tokenizer, a LabelEncoder, or plain dicts and lists."
        ) from None
    except Exception as error:  # a damaged pickle can raise anything
        raise explained(f"{path} is a damaged or truncated pickle", error, COPY_AGAIN) from None
