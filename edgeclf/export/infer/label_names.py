"""The names of the outputs: as given or from the data, and held against the model's predictions."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeclf.data import Data, labels
from edgeclf.export.infer import label_order
from edgeclf.export.options import ExportOptions
from edgeclf.importers.tokenizers.word_files import read_names
from edgeclf.metrics.classification import balanced_accuracy, confusion
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

_INSIST = "To export it all the same, pass --insist."


@dataclass(frozen=True)
class Names:
    names: list[str]
    guessed: bool = False  # the data's own, in sorted order


def first_names(options: ExportOptions, data: Data | None, outputs: int, notes: list[str]) -> Names:
    given = read_names(options.labels) if isinstance(options.labels, Path) else options.labels
    if given:
        found = Names(labels.checked_names(given, outputs))
    elif data and data.labels and not labels.are_indices(data.labels):
        found = Names(labels.sorted_names(data, outputs), guessed=True)
    else:
        notes.append("The labels are the outputs' numbers. Name them with --labels.")
        return Names([str(output) for output in range(outputs)])
    if len(found.names) < outputs:
        notes.append(
            f"The model has {outputs} outputs and {len(found.names)} label names. "
            "The other outputs are named output_N, by their place."
        )
    return Names(labels.with_unnamed(found.names, outputs), found.guessed)


def settle_names(
    first: Names, scores: Array, data: Data, options: ExportOptions, notes: list[str]
) -> list[str]:
    """Raises if the model does no better than chance, or clearly better with another order."""
    names, truth = first.names, labels.output_indices(data, first.names)
    if truth is None:
        return names
    predicted, outputs = scores.argmax(axis=1), len(names)
    order = label_order.better_order(predicted, truth, outputs)
    now = balanced_accuracy(confusion(truth, predicted, outputs))
    if order is not None:
        then = balanced_accuracy(confusion(order[truth], predicted, outputs))
        if first.guessed and label_order.is_certain(predicted, order[truth], outputs):
            names = _reordered(names, order)
            notes.append(f"Chose {_flag(names)} from the model's predictions: balanced accuracy {then:.0f}%.")
            return names
        # Where the data holds numbers, it is those that must move.
        in_data = {int(output): label for output, label in zip(truth, data.labels or (), strict=True)}
        suggested = _reordered([in_data.get(at, name) for at, name in enumerate(names)], order)
        problem = (
            f"The label order looks wrong: balanced accuracy on {data.path} is {now:.0f}%, "
            f"but {then:.0f}% with {_flag(suggested)}"
        )
    elif (
        first.guessed
        and labels.is_unnamed(names[-1])
        and not label_order.is_certain(predicted, truth, outputs)
    ):
        problem = (
            f"{data.path} has fewer labels than the model has outputs, and does not show which is which."
        )
    elif not label_order.above_chance(predicted, truth, outputs, clearly=first.guessed):
        source = f"the tokenizer {options.tokenizer}" if options.tokenizer else "the tokenizer"
        problem = (
            f"On {data.path}, Keras itself is no better than chance (balanced accuracy {now:.0f}%). "
            f"Likely causes: {source} is not the model's, training cleaned its texts, or the label order."
        )
    else:
        if first.guessed:
            notes.append(
                "The labels are the data's names, sorted. The model's predictions confirm that order."
            )
        return names
    if first.guessed:
        raise EdgeclfError(f"{problem}\nName the outputs in order with --labels.")
    if not options.insist:
        raise EdgeclfError(f"{problem}\n{_INSIST}")
    notes.append(problem)
    return names


def _reordered(names: list[str], order: Array) -> list[str]:
    moved = [names[label] for label in np.argsort(order)]
    return [labels.unnamed(at) if labels.is_unnamed(name) else name for at, name in enumerate(moved)]


def _flag(names: list[str]) -> str:
    return f"--labels {shlex.quote(labels.joined(names))}"
