"""The mapping from the labels in a data file to a model's outputs."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edgeclf.data import Data
from edgeclf.data.fasttext import LABEL_PREFIX
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, listed, shortened

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,8})(\.0*)?")  # spreadsheets write 1 as 1.0, but 007 is a name
_ZERO_PADDED = re.compile(r"-?[0-9]{1,9}(\.0*)?")
_LABELS_ADVICE = (
    "Correct the label, or name the outputs in order with export's --labels. "
    "If it marks texts that should get no label, pass --none-label."
)


def are_indices(labels: Sequence[str]) -> bool:
    """Return whether every label is an integer, which may be an output's index."""
    return all(_INTEGER.fullmatch(label) for label in set(labels))


def checked_names(names: Sequence[str], outputs: int) -> list[str]:
    """Return the stripped label names. Raise unless there are 2 to `outputs` and all are different."""
    names = [name.strip() for name in names]
    if not 2 <= len(set(names) - {""}) == len(names) <= outputs:
        raise EdgeclfError(
            f"--labels needs 2 to {outputs} different names in the order of the outputs, or a file of them. "
            f"It was given {listed(list(map(repr, names)))}."
        )
    return names


def unnamed(output: int) -> str:
    """Return the placeholder name of an output that has no label name."""
    return f"output_{output}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"output_\d+", name) is not None


def with_unnamed(names: Sequence[str], outputs: int) -> list[str]:
    """Return `names`, followed by placeholders for the model's remaining outputs."""
    return checked_names([*names, *map(unnamed, range(len(names), outputs))], outputs)


def joined(names: Sequence[object]) -> str:
    """Return the names as one value for --labels, quoted as in CSV."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def without_case_variants(spellings: Sequence[str]) -> list[str]:
    """Return the labels with only the first spelling of those that differ just in case."""
    return list({name.casefold(): name for name in reversed(spellings)}.values())


def sorted_names(data: Data, outputs: int) -> list[str]:
    """Return the data's label names in sorted order, each in its most common spelling."""
    spellings = Counter(data.labels).most_common()
    names = [name for name, _ in spellings]
    if len(names) != outputs:
        names = without_case_variants(names)
    if len(names) > outputs:
        raise EdgeclfError(
            f"{data.path} has {len(names)} different labels, but the model has {outputs} outputs. "
            f"The rarest label is {shortened(spellings[-1][0])!r}. Name the outputs in order with --labels, "
            "or pass --none-label if one marks texts that should get no label."
        )
    return sorted(names)


def _are_distinct_numbers(labels: Sequence[str]) -> bool:
    """Return whether all are whole numbers, and no two differ only in leading zeros, as 01 and 1 do."""
    if not all(map(_ZERO_PADDED.fullmatch, set(labels))):
        return False
    spellings = {label.partition(".")[0] for label in set(labels)}
    return len(set(map(int, spellings))) == len(spellings)


def _outputs_by_number(labels: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Map numeric labels to outputs.

    A label is an output's index, unless the names are numbers too, such as ratings from 1 to 5. Then it is
    matched with those by value.
    """
    given = [name for name in names if not is_unnamed(name)]
    if not all(map(_ZERO_PADDED.fullmatch, given)):
        numbers = list(range(len(names)))
    elif _are_distinct_numbers(given):
        numbers = [int(float(name)) for name in given]
    else:
        return {label: names.index(label) for label in labels if label in names}
    return {label: numbers.index(int(float(label))) for label in labels if int(float(label)) in numbers}


def _comparable(name: str) -> str:
    return name.casefold().removeprefix(LABEL_PREFIX)


def _outputs_by_name(labels: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Map labels to the outputs with the same name, or else to the only one that differs just in case."""
    exact, similar = {name: at for at, name in enumerate(names)}, defaultdict(list)
    for name, at in exact.items():
        similar[_comparable(name)].append(at)
    found = {label: [exact[label]] if label in exact else similar[_comparable(label)] for label in labels}
    return {label: outputs[0] for label, outputs in found.items() if len(outputs) == 1}


def output_named(label: str, names: Sequence[str]) -> int | None:
    return _outputs_by_name([label], names).get(label)


def output_indices(data: Data, names: Sequence[str], advice: str | None = None) -> "Array | None":
    """Return the output index of each row's label, or None if the data has no labels.

    `advice` ends the error for a label that matches no output.
    """
    if data.labels is None:
        return None
    labels, advice = sorted(set(data.labels)), _LABELS_ADVICE if advice is None else advice
    outputs = _outputs_by_name(labels, names)
    if len(outputs) < len(labels) and _are_distinct_numbers(labels):
        outputs = _outputs_by_number(labels, names)
    if unknown := [label for label in labels if label not in outputs]:
        unknown = [label for label in unknown if not _INTEGER.fullmatch(label)] or unknown
        raise EdgeclfError(
            f"{data.path} has the label {shortened(unknown[0])!r}, which is none of the model's outputs: "
            f"{listed(names)}. {advice}".rstrip()
        )
    return np.array([outputs[label] for label in data.labels])
