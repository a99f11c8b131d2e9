"""Which output of a model each label in the data stands for."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeclf.bench.statistics import confusion
from edgeclf.data import Data
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

_INTEGER = re.compile(r"-?[0-9]{1,9}(\.0*)?")  # spreadsheets write 1 as 1.0


def are_indices(labels: Sequence[str]) -> bool:
    return all(_INTEGER.fullmatch(label) for label in set(labels))


def checked_names(names: Sequence[str], outputs: int) -> list[str]:
    names = [name.strip() for name in names]
    if len(names) != outputs or len(set(names) - {""}) != outputs:
        raise EdgeclfError(f"--labels must give {outputs} different names, one per output: got {names}.")
    return names


def sorted_names(data: Data, outputs: int) -> list[str]:
    """The data's label names in sorted order, each in its most common spelling."""
    spellings = Counter(data.labels).most_common()
    names = [name for name, _ in spellings]
    if len(names) != outputs:
        names = list({name.casefold(): name for name in reversed(names)}.values())
    if len(names) != outputs:
        raise EdgeclfError(
            f"{data.path} has {len(names)} different labels, and the model has {outputs} outputs. "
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
        numbers = [int(float(name)) for name in names] if are_indices(names) else list(range(len(names)))
        unknown = [label for label in set(data.labels) if int(float(label)) not in numbers]
        outputs = {label: numbers.index(int(float(label))) for label in set(data.labels) - set(unknown)}
    if unknown:
        raise EdgeclfError(
            f"{data.path} has the label {min(unknown)[:80]!r}, which is none of the model's outputs: "
            f"{', '.join(names)[:200]}. Export names them in order with --labels."
        )
    return np.array([outputs[label] for label in data.labels])


def doubt_about_order(predicted: Array, truth: Array, names: Sequence[str]) -> str | None:
    """What in the model's predictions speaks against `names` being the order of its outputs."""
    counts = confusion(truth, predicted, len(names))
    rows = counts.sum(axis=1)
    rates, present = counts / np.maximum(rows, 1)[:, None], rows > 0
    recall = np.diag(rates)
    for label, output in enumerate(rates.argmax(axis=1)):
        crossed = counts[label, output] + counts[output, label]
        straight = counts[label, label] + counts[output, output]
        if (
            rates[:, output].argmax() == label
            and rates[label, output] + rates[output, label] > 2.5 * (recall[label] + recall[output])
            and crossed - straight > 3 * np.sqrt(crossed + straight)
        ):
            return f"texts labelled {names[label]!r} mostly get the output of {names[output]!r}"
    # Under chance, each output is predicted as often for its own label as for any text.
    chance = (counts.sum(axis=0) / len(truth))[present]
    noise = np.sqrt((chance * (1 - chance) / rows[present]).sum())
    if recall.sum() - chance.sum() <= 2.5 * noise:
        return f"its balanced accuracy, {recall[present].mean():.0%}, is not clearly above chance"
    return None
