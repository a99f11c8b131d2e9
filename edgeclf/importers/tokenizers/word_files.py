"""Files that hold words: a pickle, JSON, or text with one word a line."""

import json
from pathlib import Path
from typing import Any

from edgeclf.importers.tokenizers.pickles import as_text, is_pickle, plain, read_pickle
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.support.files import read_bytes, read_text

_TEXT_SUFFIXES = ("", ".txt", ".vocab", ".tsv")


def read_word_file(path: Path) -> Any:
    content = read_bytes(path)
    if not content.strip():
        raise EdgeclfError(f"{path} is empty.")
    if is_pickle(content):
        return read_pickle(path, content)
    is_text = path.suffix.lower() in _TEXT_SUFFIXES
    try:
        value = json.loads(content)
        # json.dump(tokenizer.to_json(), file), as tutorials have it
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        if not is_text or content.startswith((b'{"', b'["')):
            raise EdgeclfError(
                f"{path} is no pickle, .txt file or whole JSON file: {root_cause(error)}"
            ) from None
    try:
        return read_text(path).replace("\r\n", "\n").rstrip("\n").split("\n")
    except EdgeclfError:
        raise EdgeclfError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def as_index(value: Any) -> dict[str, int] | None:
    """From word to number, if `value` is such a dict, its inverse, or a list of words."""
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
    """Label names in the order of their numbers, from a list, a dict or a LabelEncoder."""
    try:
        value = read_word_file(path)
        index = as_index(
            list(map(str, value)) if isinstance(value, list) and type(value[0]) is int else value
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        index = None
    if index is None or sorted(index.values()) != list(range(len(index))):
        raise EdgeclfError(
            f"{path} holds no list of different label names, nor a dict that numbers them from 0."
        )
    return sorted(index, key=index.__getitem__)
