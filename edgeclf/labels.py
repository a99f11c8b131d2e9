"""Which output of a model each label in the data stands for."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeclf.data import Data
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

_INTEGER = re.compile(r"-?[0-9]{1,9}(\.0*)?")  # spreadsheets write 1 as 1.0


def are_indices(labels: Sequence[str]) -> bool:
    return all(_INTEGER.fullmatch(label) for label in set(labels))


def checked_names(names: Sequence[str], outputs: int) -> list[str]:
    names = [name.strip() for name in names]
    if not 2 <= len(set(names) - {""}) == len(names) <= outputs:
        raise EdgeclfError(
            f"--labels takes 2 to {outputs} different names, in the order of the outputs, or a file of them: "
            f"got {str(names)[:200]}."
        )
    return names


def unnamed(output: int) -> str:
    return f"output_{output}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"output_\d+", name) is not None


def with_unnamed(names: Sequence[str], outputs: int) -> list[str]:
    """A model may have more outputs than there are names for."""
    every = [*names, *map(unnamed, range(len(names), outputs))]
    return checked_names(every, outputs)


def joined(names: Sequence[object]) -> str:
    """As --labels takes them."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def sorted_names(data: Data, outputs: int) -> list[str]:
    """The data's label names in sorted order, each in its most common spelling."""
    spellings = Counter(data.labels).most_common()
    names = [name for name, _ in spellings]
    if len(names) != outputs:
        names = list({name.casefold(): name for name in reversed(names)}.values())
    if len(names) > outputs:
        raise EdgeclfError(
            f"{data.path} has {len(names)} different labels, and the model has {outputs} outputs; "
            f"the rarest is {spellings[-1][0][:80]!r}. "
            "Name the outputs in order with --labels."
        )
    return sorted(names)


def output_indices(data: Data, names: Sequence[str]) -> "Array | None":
    """For each row, the output that its label names or numbers."""
    if data.labels is None:
        return None
    folded = [name.casefold() for name in names]
    outputs = {}
    for label in sorted(set(data.labels)):
        if label in names:
            outputs[label] = names.index(label)
        elif folded.count(label.casefold()) == 1:
            outputs[label] = folded.index(label.casefold())
    unknown = sorted(set(data.labels) - set(outputs))
    if unknown and are_indices(data.labels):
        # Where the names are numbers too, such as ratings from 1 to 5, a label is one of those.
        given = [name for name in names if not is_unnamed(name)]
        numbers = [int(float(name)) for name in given] if are_indices(given) else list(range(len(names)))
        unknown = [label for label in set(data.labels) if int(float(label)) not in numbers]
        outputs = {label: numbers.index(int(float(label))) for label in set(data.labels) - set(unknown)}
    if unknown:
        unknown = [label for label in unknown if not _INTEGER.fullmatch(label)] or unknown
        raise EdgeclfError(
            f"{data.path} has the label {min(unknown)[:80]!r}, which is none of the model's outputs: "
            f"{', '.join(names)[:200]}. Export names them in order with --labels."
        )
    return np.array([outputs[label] for label in data.labels])
