"""Detection of labels that are not class names: missing values, lists and continuous values."""

import re
from collections import Counter
from collections.abc import Sequence

from edgeclf.runtime.errors import EdgeclfError, shortened

NUMBER = re.compile(r"\s*[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_WHOLE = re.compile(r"[-+]?[0-9]+([.,]0*)?")
_MISSING = {"nan", "na", "n/a", "#n/a", "<na>", "null", "inf", "-inf"}
# Matches lists as JSON and Python print them. A name in brackets, such as [deleted], is an ordinary label.
_LIST = re.compile(r"""\[\s*(["'0-9\[].*|.*,.*)?\]|[({]\s*["'].*[)}]""")
_SEPARATOR = re.compile(r"\s*[,;|]\s*")


def first_missing(labels: Sequence[str]) -> int | None:
    """Return the first row without a label. Among numeric labels, NA, null and the like mean missing."""
    distinct = set(labels)
    missing = {label for label in distinct if label.casefold() in _MISSING}
    if not all(map(NUMBER.fullmatch, distinct - missing - {""})):
        missing = distinct & {"nan", "NaN"}  # NA may well be North America
    return min(map(labels.index, missing | (distinct & {""})), default=None)


def first_list(labels: Sequence[str]) -> int | None:
    """Return the first row whose label is a printed list, tuple or dict."""
    lists = set(filter(_LIST.fullmatch, set(labels)))
    return next(row for row, label in enumerate(labels) if label in lists) if lists else None


def check_are_classes(labels: Sequence[str], source: object) -> None:
    """Raise if the labels look like multi-label or regression targets. Callers skip this with --labels."""
    distinct = sorted(set(labels))
    remedy = "If each value really is a class, name them all with --labels."
    parts = {label: set(_SEPARATOR.split(label)) - {""} for label in distinct}
    uses = Counter(part for each in parts.values() for part in each)
    for label, tags in parts.items():
        if len(tags) > 1 and (not tags.isdisjoint(parts) or all(uses[tag] > 1 for tag in tags)):
            kind = "ratings, or several labels" if NUMBER.fullmatch(label) else "several labels"
            raise EdgeclfError(
                f"{source} has labels such as {shortened(label)!r}, which look like {kind} for one text. "
                f"Give each text one class. {remedy}"
            )
    fractions = [each for each in distinct if not _WHOLE.fullmatch(each)]
    if fractions and all(map(NUMBER.fullmatch, distinct)):
        raise EdgeclfError(
            f"{source} has labels such as {fractions[0][:80]}, which look like continuous values. "
            f"edgeclf does not do regression, so group them into classes first. {remedy}"
        )
