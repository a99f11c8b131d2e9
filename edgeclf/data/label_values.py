"""Labels that are not the names of classes: missing values, lists, and measurements."""

import re
from collections import Counter
from collections.abc import Sequence

from edgeclf.runtime.errors import EdgeclfError, shortened

NUMBER = re.compile(r"\s*[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_WHOLE = re.compile(r"[-+]?[0-9]+([.,]0*)?")
_MISSING = {"nan", "na", "n/a", "#n/a", "<na>", "null", "inf", "-inf"}
# As JSON and Python print them. A name in brackets, such as [deleted], is a label like any other.
_LIST = re.compile(r"""\[\s*(["'0-9\[].*|.*,.*)?\]|[({]\s*["'].*[)}]""")
_SEPARATOR = re.compile(r"\s*[,;|]\s*")


def first_missing(labels: Sequence[str]) -> int | None:
    """Return the first row without a label. Among numbers, NaN and the like mean that it has none."""
    different = set(labels)
    missing = {label for label in different if label.casefold() in _MISSING}
    if not all(map(NUMBER.fullmatch, different - missing - {""})):
        missing = different & {"nan", "NaN"}  # NA may well be North America
    return min(map(labels.index, missing | (different & {""})), default=None)


def first_list(labels: Sequence[str]) -> int | None:
    lists = set(filter(_LIST.fullmatch, set(labels)))
    return next(row for row, label in enumerate(labels) if label in lists) if lists else None


def check_are_classes(labels: Sequence[str], source: object) -> None:
    """Refuse labels that look like several tags or like a measurement. Naming the classes skips this."""
    different = sorted(set(labels))
    remedy = "If each value really is a class, name them all with --labels."
    parts = {label: set(_SEPARATOR.split(label)) - {""} for label in different}
    uses = Counter(part for each in parts.values() for part in each)
    for label, tags in parts.items():
        if len(tags) > 1 and (not tags.isdisjoint(parts) or all(uses[tag] > 1 for tag in tags)):
            kind = "ratings, or several labels" if NUMBER.fullmatch(label) else "several labels"
            raise EdgeclfError(
                f"{source} has labels such as {shortened(label)!r}, which look like {kind} for one text. "
                f"edgeclf takes one class a text. {remedy}"
            )
    fractions = [each for each in different if not _WHOLE.fullmatch(each)]
    if fractions and all(map(NUMBER.fullmatch, different)):
        raise EdgeclfError(
            f"{source} has labels such as {fractions[0][:80]}, which look like continuous values. "
            f"edgeclf does not do regression, so group them into classes first. {remedy}"
        )
