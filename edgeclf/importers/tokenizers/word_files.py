"""Files that hold words or label names: a pickle, JSON, or text with one entry per line."""

import json
from pathlib import Path
from typing import Any

from edgeclf.importers.tokenizers.pickles import as_text, is_pickle, plain, read_pickle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, explained
from edgeclf.support.files import read_bytes, read_text

_TEXT_SUFFIXES = ("", ".txt", ".vocab", ".tsv")


def read_word_file(path: Path) -> Any:
    """Return the unpickled or parsed content of the file, or else its lines."""
    content = read_bytes(path)
    if not content.strip():
        raise EdgeclfError(f"{path} is empty. {COPY_AGAIN}")
    if is_pickle(content):
        return read_pickle(path, content)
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
        return read_text(path).replace("\r\n", "\n").rstrip("\n").split("\n")
    except EdgeclfError:
        raise EdgeclfError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def as_index(value: Any) -> dict[str, int] | None:
    """Return a dict from word to number if `value` is such a dict, its inverse or a word list, else None."""
    value = plain(value)
    pairs: list[tuple[Any, Any]]
    if isinstance(value, list | tuple):
        pairs = [(as_text(word), number) for number, word in enumerate(value)]
    elif isinstance(value, dict) and all(isinstance(word, str | bytes) for word in value.values()):
        pairs = [(as_text(word), int(key) if str(key).isdecimal() else None) for key, word in value.items()]
    elif isinstance(value, dict):
        pairs = [(as_text(word), number) for word, number in value.items()]
    else:
        return None
    usable = pairs and all(isinstance(word, str) and type(number) is int for word, number in pairs)
    return dict(pairs) if usable else None


def read_names(path: Path) -> list[str]:
    """Return label names in output order, from a file with a list, a dict or a LabelEncoder."""
    try:
        value = read_word_file(path)
        is_numeric = isinstance(value, list) and type(value[0]) is int
        index = as_index(list(map(str, value)) if is_numeric else value)
    except (ValueError, LookupError, TypeError, AttributeError):
        index = None
    if index is None or sorted(index.values()) != list(range(len(index))):
        raise EdgeclfError(f"{path} needs a list of unique label names, or a dict that numbers them from 0.")
    return sorted(index, key=index.__getitem__)
