"""Labels of multi-label data, where a text has any number of tags.

Whatever form the file has, a row's label is one string: a single tag, tags with separators, or a JSON list.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

# Matches lists as JSON and Python print them. A name in brackets, such as [deleted], is an ordinary label.
LIST = re.compile(r"""\[\s*(["'0-9\[].*|.*,.*)?\]|[({]\s*["'].*[)}]""")
_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_INDICATORS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_MAX_LIST_CHARACTERS = 100_000


def as_label(tags: Sequence[str]) -> str:
    """Return a row's label for these tags."""
    return json.dumps(list(tags), ensure_ascii=False)


def indicator(cell: str) -> bool | None:
    """Return what a cell of a 0/1 column says, or None if it holds something else."""
    return _INDICATORS.get(cell.strip().casefold())


@lru_cache(maxsize=4096)
def _items(label: str) -> tuple[str, ...] | None:
    """Return the items of a label that is a flat list, or None if it is anything else."""
    if not LIST.fullmatch(label) or len(label) > _MAX_LIST_CHARACTERS:
        return None
    if label[0] == "[" and not set(label[1:-1]) & set("\"'[]{}"):  # as NumPy prints it, or without quotes
        numbers = re.fullmatch(r"[\d.\s]*", inside := label[1:-1].strip())
        return (
            tuple(each.rstrip(".") for each in inside.split()) if numbers else tuple(_SEPARATOR.split(inside))
        )
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(label.replace("' '", "', '"))
            if isinstance(items, list | tuple | set) and all(
                isinstance(each, str | int | float) for each in items
            ):
                return tuple(" ".join(str(each).split()) for each in items)
    return None


def is_list(label: str) -> bool:
    return _items(label) is not None


def parse_tags(label: str) -> list[str]:
    """Return the different tags of one row's label."""
    items = _items(label)
    return list(filter(None, dict.fromkeys(_SEPARATOR.split(label) if items is None else items)))


def normalized(labels: Sequence[str]) -> list[str]:
    """Return the labels with 0/1 vectors as lists of indices, and without lists if each has one item."""
    lists = {label: items for label in set(labels) if (items := _items(label)) is not None}
    if len(lists) < len(set(labels)):
        return list(labels)
    values = {indicator(item) for items in lists.values() for item in items}
    if None not in values and len(sizes := set(map(len, lists.values()))) == 1 and min(sizes) > 1:
        lists = {
            label: tuple(str(at) for at, item in enumerate(items) if indicator(item))
            for label, items in lists.items()
        }
    is_single = all(len(items) == 1 for items in lists.values())
    plain = {label: items[0] if is_single else as_label(items) for label, items in lists.items()}
    return [plain[label] for label in labels]


def first_with_several(labels: Sequence[str]) -> str | None:
    """Return a label that shows the data to be multi-label, or None.

    A separator counts only if the tags around it also occur elsewhere, since a class name may have a comma.
    """
    parts = {label: set(parse_tags(label)) for label in sorted(set(labels))}
    uses = Counter(part for each in parts.values() for part in each)
    for label, tags in parts.items():
        recurs = not tags.isdisjoint(parts) or all(uses[tag] > 1 for tag in tags)
        if is_list(label) or (len(tags) > 1 and recurs):
            return label
    return None
