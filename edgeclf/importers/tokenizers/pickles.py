"""Pickles as plain data. No class that one names is imported: the few allowed ones have inert stand-ins."""

import io
import pickle
import re
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.runtime.errors import EdgeclfError, root_cause

_TOKENIZER_MODULE = re.compile(r"(keras|tf_keras|tensorflow)[\w.]*[._]preprocessing\.text")


class _Inert:
    """Keeps what the pickle hands it, and does nothing."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class StoredTokenizer(_Inert):
    @property
    def fields(self) -> dict[str, Any]:
        return {as_text(name): value for name, value in self.state.items()}


class _LabelEncoder(_Inert):
    pass


class _Array(_Inert):
    pass


def as_text(value: Any) -> Any:
    """Python 2's strings arrive as bytes."""
    return value.decode() if isinstance(value, bytes) else value


def _dtype(stored: _Inert) -> Any:
    return np.dtype(as_text(stored.state[1]).replace("|", "=") + as_text(stored.arguments[0]))


def _scalar(dtype: _Inert, content: bytes) -> Any:
    return np.frombuffer(content, _dtype(dtype))[0].item()


_ALLOWED: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (int, float, dict, list, set, frozenset)},
    "builtins.long": int,
    "builtins.object": _Inert,
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": dict,
    "collections.defaultdict": defaultdict,
    "copyreg._reconstructor": lambda kind, *_: kind(),
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "numpy.dtype": _Inert,
    "numpy.ndarray": _Inert,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": lambda content, dtype, *_: np.frombuffer(
        content, _dtype(dtype)
    ).tolist(),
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
    pass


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
    """An array as a list or its one item, and a label encoder as its classes. Anything else as it is."""
    if isinstance(value, _LabelEncoder):
        return plain({as_text(name): each for name, each in value.state.items()}["classes_"])
    if isinstance(value, _Array):
        _, shape, dtype, _, content = value.state
        items = content if isinstance(content, list) else np.frombuffer(content, _dtype(dtype)).tolist()
        return items if shape else items[0]
    return value


def is_pickle(content: bytes) -> bool:
    # Protocols 0 and 1 have no header, but start with a class, dict or list and end in a full stop.
    old = re.match(
        rb"c(copy_?reg|collections)\r?\n|\([dl]p\d|[}\]]q|\(i", content
    ) and content.rstrip().endswith(b".")
    return content.startswith((b"\x80", b"\x93NUMPY")) or bool(old)


def read_pickle(path: Path, content: bytes) -> Any:
    """Also a .npy file, which holds objects as a pickle behind its header."""
    file = io.BytesIO(content)
    try:
        if content.startswith(b"\x93NUMPY"):
            version = np.lib.format.read_magic(file)
            header = (
                np.lib.format.read_array_header_1_0
                if version[0] == 1
                else np.lib.format.read_array_header_2_0
            )
            if not (dtype := header(file)[2]).hasobject:
                return np.frombuffer(file.read(), dtype).tolist()
        return plain(_Reader(file, encoding="bytes").load())
    except _Refused as refusal:
        raise EdgeclfError(
            f"{path} is a pickle that names {str(refusal)[:100]!r}, and edgeclf runs no stored code. "
            "It reads a Keras Tokenizer, a LabelEncoder, and plain dicts and lists."
        ) from None
    except Exception as error:  # a damaged pickle can raise anything
        raise EdgeclfError(f"{path} is a damaged or cut-short pickle: {root_cause(error)}") from None
