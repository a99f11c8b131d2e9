"""Files that hold words or label names: a pickle, a joblib or NumPy file, JSON, or lines of text."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from edgeclf.importers.containers.compression import decompressed
from edgeclf.importers.containers.pickles import is_pickle, read_pickle
from edgeclf.importers.containers.stubs import as_text, nested, plain
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, MALFORMED_CONTENT, explained, reported_as
from edgeclf.support.files import decode, read_bytes
from edgeclf.support.limits import check_unpacked_size, check_words

_TEXT_SUFFIXES = ("", ".txt", ".vocab", ".tsv", ".dic", ".lst")


def read_word_file(path: Path) -> Any:
    """Return the unpickled or parsed content of the file, or else its lines."""
    content = decompressed(path, read_bytes(path))
    if not content.strip():
        raise EdgeclfError(f"{path} is empty. {COPY_AGAIN}")
    if is_pickle(content):
        return read_pickle(path, content)
    if content.startswith(b"PK\x03\x04"):
        return _read_arrays(path, content)
    is_text = path.suffix.lower() in _TEXT_SUFFIXES
    try:
        value = json.loads(content)
        # Tutorials often call json.dump(tokenizer.to_json(), file), which encodes the JSON twice.
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        if not is_text or content.startswith((b'{"', b'["')):
            problem = f"{path} is not a pickle, a .txt file or valid JSON"
            raise explained(problem, error, "Save it as one of those.") from None
    try:
        text = decode(path, content, None).replace("\r\n", "\n")
    except EdgeclfError:
        raise EdgeclfError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    line_end = "\n" if "\n" in text else "\r"
    # A line of only white space may be an entry in a vocabulary of characters.
    return [line.rstrip(" \t") or line for line in text.rstrip(line_end).split(line_end)]


def _read_arrays(path: Path, content: bytes) -> dict[str, Any]:
    """Return the arrays of an .npz file, by name."""
    with (
        reported_as(f"{path} is a damaged .npz file", COPY_AGAIN),
        zipfile.ZipFile(io.BytesIO(content)) as file,
    ):
        check_unpacked_size(path, sum(member.file_size for member in file.infolist()))
        return {name: read_pickle(path, file.read(name)) for name in file.namelist() if name.endswith(".npy")}


def refuse_sets(path: Path, content: Any) -> None:
    """Raise an error if the content has a set, which is then the reason why no list was found in it."""
    if any(isinstance(part, set | frozenset) for part in nested(content)):
        raise EdgeclfError(f"{path} holds a set, which has no order. Save the list that training used.")


def as_index(value: Any) -> dict[str, int] | None:
    """Return a dict from word to number if `value` is one, its inverse, its items or a word list."""
    value = plain(value)
    pairs: list[tuple[Any, Any]]
    if isinstance(value, list | tuple) and all(_is_pair(each) for each in value):
        pairs = [(as_text(word), number) for word, number in value]
    elif isinstance(value, list | tuple):
        pairs = [(as_text(word), number) for number, word in enumerate(value)]
    elif isinstance(value, dict) and all(isinstance(word, str | bytes) for word in value.values()):
        pairs = [(as_text(word), int(key) if str(key).isdecimal() else None) for key, word in value.items()]
    elif isinstance(value, dict):
        pairs = [(as_text(word), number) for word, number in value.items()]
    else:
        return None
    usable = pairs and all(isinstance(word, str) and type(number) is int for word, number in pairs)
    return dict(pairs) if usable else None


def read_word_list(path: Path) -> list[str]:
    """Return the entries of every list, set or index of words in the file, in no particular order."""
    words: list[str] = []
    with reported_as(f"{path} holds no usable list of words", "Save one word per line.", MALFORMED_CONTENT):
        for part in nested(read_word_file(path)):
            part = plain(part)
            entries = [*part, *part.values()] if isinstance(part, dict) else part
            if isinstance(entries, list | tuple | set | frozenset):
                words += [as_text(each) for each in entries if isinstance(each, str | bytes)]
        if not words:
            raise ValueError("it has none")
    check_words(path, len(words))
    return words


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _as_names(value: Any) -> tuple[str, ...] | None:
    """Return the label names in output order, if `value` is a list of them or a dict that numbers them."""
    try:
        value = plain(value)
        is_list = isinstance(value, list | tuple)
        if is_list and all(isinstance(each, int | float) for each in value):
            value = [str(each).removesuffix(".0") for each in value]
        index = as_index(value)
    except MALFORMED_CONTENT:
        return None
    if index is None or sorted(index.values()) != list(range(len(index))):
        return None
    return tuple(sorted(index, key=index.__getitem__))


def read_names(path: Path, outputs: int | None = None) -> list[str]:
    """Return label names in output order. Of several lists in the file, take that of `outputs` names."""
    content = read_word_file(path)
    while isinstance(content, list) and content and str(content[-1]).isspace():
        content.pop()
    if names := _as_names(content):
        return list(names)
    found = list(dict.fromkeys(filter(None, map(_as_names, nested(content)))))
    if len(found) > 1:
        fitting = [names for names in found if len(names) == outputs]
        found = [names for names in fitting if not all(map(str.isdecimal, names))] or fitting or found
    if len(found) > 1:
        starts = " and ".join(repr(list(names[:3]))[:60] for names in found[:2])
        raise EdgeclfError(f"{path} has several lists of names, which start {starts}. Save the labels alone.")
    if not found:
        refuse_sets(path, content)
        raise EdgeclfError(f"{path} needs a list of unique label names, or a dict that numbers them from 0.")
    return list(found[0])
