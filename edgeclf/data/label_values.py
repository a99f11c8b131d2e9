"""Detection of labels that are not class names: missing values, lists and continuous values."""

import math
import re
from collections.abc import Sequence

from edgeclf.data.tags import LIST, first_with_several, is_list
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, shortened

NUMBER = re.compile(r"\s*[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_WHOLE = re.compile(r"[-+]?[0-9]+([.,]0*)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")  # or three decimals, depending on the country
_MISSING = {"nan", "na", "n/a", "#n/a", "<na>", "null", "inf", "-inf"}
_LARGEST = 1e30  # a regression target, which must leave room in float32
_IF_CLASSES = "If each value really is a class, name them all with --labels."


def as_number(label: str) -> float | None:
    """Return the number that a label spells, with a decimal point or comma, or None if it is not one."""
    number = float(label.replace(",", ".")) if NUMBER.fullmatch(label) else math.inf
    return number if abs(number) < _LARGEST else None


def as_numbers(labels: Sequence[str]) -> dict[str, float | None]:
    """Return each label's number. 1,250 has none, unless other labels show that commas are decimal."""
    with_comma = {label for label in set(labels) if "," in label}
    unclear = with_comma if all(map(_THOUSANDS.fullmatch, with_comma)) else set()
    return {label: None if label in unclear else as_number(label) for label in dict.fromkeys(labels)}


def first_missing(labels: Sequence[str]) -> int | None:
    """Return the first row without a label. Among numeric labels, NA, null and the like mean missing."""
    distinct = set(labels)
    missing = {label for label in distinct if label.casefold() in _MISSING}
    if not all(map(NUMBER.fullmatch, distinct - missing - {""})):
        missing = distinct & {"nan", "NaN"}  # NA may well be North America
    return min(map(labels.index, missing | (distinct & {""})), default=None)


def first_object(labels: Sequence[str]) -> int | None:
    """Return the first row whose label is a printed dict or nested list."""
    objects = {label for label in set(labels) if LIST.fullmatch(label) and not is_list(label)}
    return min(map(labels.index, objects), default=None)


def _first_fraction(labels: Sequence[str]) -> str | None:
    """Return a label that is not a whole number, if all of them are numbers."""
    distinct = sorted(set(labels))
    fractions = [each for each in distinct if not _WHOLE.fullmatch(each)]
    return fractions[0] if fractions and all(map(NUMBER.fullmatch, distinct)) else None


def apparent_task(labels: Sequence[str], source: object) -> TaskName:
    """Return the task that the labels are for. Whole numbers count as classes."""
    several, fraction = first_with_several(labels), _first_fraction(labels)
    if several and fraction:
        raise EdgeclfError(
            f"{source} has labels such as {shortened(several)!r}, which look like ratings, or several labels "
            f"for one text. Pass --task regression or --task multi-label. {_IF_CLASSES}"
        )
    return TaskName.MULTI_LABEL if several else TaskName.REGRESSION if fraction else TaskName.SINGLE_LABEL


def check_are_not_lists(labels: Sequence[str], source: object) -> None:
    if label := next(filter(is_list, dict.fromkeys(labels)), None):
        raise EdgeclfError(
            f"{source} has a list as a label, {shortened(label)}, but the task is single-label. "
            "Give each text one class, or export a multi-label model."
        )


def check_are_classes(labels: Sequence[str], source: object) -> None:
    """Raise if the labels look like multi-label or regression targets. Callers skip this with --labels."""
    check_are_not_lists(labels, source)
    several, fraction = first_with_several(labels), _first_fraction(labels)
    if example := several or fraction:
        kind = "several labels" if several else "continuous values"
        if several and fraction:
            kind = "ratings, or several labels"
        raise EdgeclfError(
            f"{source} has labels such as {shortened(example)!r}, which look like {kind} for one text, but "
            f"the task is single-label. {_IF_CLASSES}"
        )
