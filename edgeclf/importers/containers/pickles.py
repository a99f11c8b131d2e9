"""Safe reading of pickles and joblib files. No class that they name is imported: each gets a stub."""

import io
import math
import pickle
import re
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.importers.containers import stubs
from edgeclf.importers.containers.stubs import Stub, Unknown, array_items, nested, plain
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, explained

# Names as `_usual_name` writes them, whichever version of a library or of Python stored them.
_FUNCTIONS: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (int, float, dict, list, set, frozenset)},
    "builtins.long": int,
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": dict,
    "collections.defaultdict": defaultdict,
    "copyreg._reconstructor": lambda kind, *_: kind(),
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "numpy.core.multiarray.scalar": lambda dtype, content: array_items(content, dtype)[0],
    "numpy.core.numeric._frombuffer": array_items,
}
_STUBS: dict[str, type[Stub]] = {
    r"builtins\.object|numpy\.(dtype|ndarray|(float|int)(32|64)|longlong)": Stub,
    r"scipy\.sparse\.(csr|dia)\.\w+": Stub,  # scikit-learn kept the IDF weights in one until version 1.5
    r"numpy\.core\.multiarray\._reconstruct": stubs.StoredArray,
    r"(keras|tf_keras|tensorflow)[\w.]*[._]preprocessing\.text\.Tokenizer": stubs.StoredTokenizer,
    r"sklearn\.feature_extraction\.text\.(Count|Tfidf)Vectorizer": stubs.StoredVectorizer,
    r"sklearn\.feature_extraction\.text\.TfidfTransformer": stubs.StoredWeighting,
    r"sklearn\.pipeline\.Pipeline": stubs.StoredPipeline,
    r"sklearn\.preprocessing\.(label\.\w*Label\w+|encoders\.OneHotEncoder)": stubs.StoredEncoder,
}
_JOBLIB_ARRAY = re.compile(r"(sklearn\.externals\.)?joblib\.numpy_pickle\.NumpyArrayWrapper")
_KERAS = re.compile(r"(keras|tf_keras|tensorflow)\..*")
_AROUND_A_MODEL = re.compile(rf"builtins\.getattr|_io\.BytesIO|{_KERAS.pattern}")
_RENAMED = {"__builtin__": "builtins", "copy_reg": "copyreg", "._": "."}


def _usual_name(module: str, name: str) -> str:
    for other, usual in _RENAMED.items():
        module = module.replace(other, usual)
    return f"{module}.{name}"


class _Reader(pickle.Unpickler):
    """Reads one pickle from a file, and keeps a list of the objects in it that became stubs."""

    def __init__(self, file: io.BytesIO, parent: "_Reader | None" = None) -> None:
        super().__init__(file, encoding="bytes")
        self._file = file
        self.unknown: list[str] = parent.unknown if parent else []
        self.objects: list[Stub] = parent.objects if parent else []

    def find_class(self, module: str, name: str) -> Any:
        if (usual := _usual_name(module, name)) in _FUNCTIONS:
            return _FUNCTIONS[usual]
        base = next((stub for pattern, stub in _STUBS.items() if re.fullmatch(pattern, usual)), Unknown)
        if _JOBLIB_ARRAY.fullmatch(usual):
            base = stubs.JoblibArray
        elif base is Unknown:
            self.unknown.append(f"{module}.{name}")

        def create(kind: type[Stub], *_: Any) -> Stub:
            self.objects.append(stub := object.__new__(kind))
            return stub

        def set_state(stub: Stub, state: Any) -> None:
            stub.state = state
            if isinstance(stub, stubs.JoblibArray):
                stub.items = self._joblib_items(stub.fields)

        return type(base.__name__, (base,), {"name": name, "__new__": create, "__setstate__": set_state})

    def _joblib_items(self, fields: dict[str, Any]) -> Any:
        """Read the array that follows its description: a pickle of its own, or aligned raw bytes."""
        dtype = stubs.dtype_of(fields["dtype"])
        if dtype.hasobject:
            return plain(_Reader(self._file, self).load())
        if fields.get("numpy_array_alignment_bytes"):
            self._file.read(self._file.read(1)[0])
        count = math.prod(map(int, fields["shape"]))
        return np.frombuffer(self._file.read(count * dtype.itemsize), dtype, count).tolist()

    def model_archives(self) -> list[bytes]:
        """Return the .keras archive of each model that was read. Keras 3 wraps it in a BytesIO."""
        held = (each.state if each.name == "BytesIO" else each.arguments for each in self.objects)
        first = (each[0] for each in held if isinstance(each, tuple) and each)
        return [each for each in first if isinstance(each, bytes) and each.startswith(b"PK")]


def is_pickle(content: bytes) -> bool:
    # Protocols 0 and 1 have no header, but start with a class, dict or list and end in a full stop.
    old_start = re.match(rb"c(copy_?reg|collections)\r?\n|\([dl]p\d|[}\]]q|\(i", content)
    return content.startswith((b"\x80", b"\x93NUMPY")) or bool(old_start and content.rstrip().endswith(b"."))


def _load(path: Path, content: bytes) -> tuple[Any, _Reader]:
    """Return the stored value, or None if an unknown class kept it from loading, and the reader."""
    reader = _Reader(file := io.BytesIO(content))
    try:
        if content.startswith(b"\x93NUMPY"):  # it stores objects as a pickle after its header
            npy = np.lib.format
            header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
            if not (dtype := header(file)[2]).hasobject:
                return np.frombuffer(file.read(), dtype).tolist(), reader
        return plain(reader.load()), reader
    except Exception as error:  # a damaged pickle can raise anything
        if reader.unknown:
            return None, reader
        raise explained(f"{path} is a damaged or truncated pickle", error, COPY_AGAIN) from None


def read_pickle(path: Path, content: bytes) -> Any:
    """Return the content of a pickle, a joblib file or a .npy file. Raise if it holds an unknown object."""
    value, reader = _load(path, content)
    has_model = value is not None and reader.model_archives()
    unknown = [name for name in reader.unknown if not (has_model and _AROUND_A_MODEL.fullmatch(name))]
    if not unknown:
        return value
    for each in reader.objects:
        if isinstance(each, stubs.StoredVectorizer | stubs.StoredTokenizer) and isinstance(each.state, dict):
            _refuse_custom_setting(path, each)
    raise EdgeclfError(
        f"{path} is a pickle that names {unknown[0][:100]!r}, and edgeclf runs no stored code. Pickle only a "
        "Tokenizer, a CountVectorizer, a TfidfVectorizer, a LabelEncoder, or plain dicts and lists."
    )


def _refuse_custom_setting(path: Path, stored: Stub) -> None:
    for setting, value in stored.state.items():
        for part in nested(value):
            if isinstance(part, Unknown) or (isinstance(part, type) and issubclass(part, Unknown)):
                raise EdgeclfError(
                    f"The {stored.name} in {path} has {str(setting)[:40]}={str(part.name)[:40]}, which "
                    "edgeclf does not support. If that is your own function, apply it to the texts before "
                    f"the {stored.name}, train again, and pass the function with --preprocess."
                )


def pickled_model(path: Path, content: bytes) -> bytes:
    """Return the .keras archive that a pickled Keras model wraps."""
    reader = _load(path, content)[1]
    archives = reader.model_archives()
    if len(archives) == 1:
        return archives[0]
    if not any(map(_KERAS.fullmatch, reader.unknown)):
        raise EdgeclfError(f"{path} is a pickle without a Keras model. Pass the file of model.save().")
    held = "several Keras models" if archives else "a Keras model in a form from before Keras 2.13"
    raise EdgeclfError(f"{path} is a pickle of {held}. Load it where it was made, and call model.save().")
