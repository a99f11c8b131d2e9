"""Names the model's outputs, from --labels or from the data, and checks them against its predictions."""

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


@dataclass(frozen=True)
class LabelNames:
    """The label of each output of the model, in order."""

    names: list[str]
    guessed: bool = False  # True if these are the data's labels in sorted order


def initial_label_names(
    options: ExportOptions, data: Data | None, outputs: int, notes: list[str]
) -> LabelNames:
    """Return the names from --labels, or else the data's labels sorted, or else the output indices."""
    given = read_names(options.labels) if isinstance(options.labels, Path) else options.labels
    if given:
        names = labels.checked_names(given, outputs)
    elif data and data.labels and not labels.are_indices(data.labels):
        names = labels.sorted_names(data, outputs)
    else:
        notes.append("The labels are the output indices. To name them, pass --labels.")
        return LabelNames([str(output) for output in range(outputs)])
    if len(names) < outputs:
        notes.append(
            f"The model has {outputs} outputs but only {len(names)} label names. "
            "The other outputs are named output_N, where N is their index."
        )
    return LabelNames(labels.with_unnamed(names, outputs), guessed=not given)


def confirm_label_names(
    initial: LabelNames, scores: Array, data: Data, options: ExportOptions, notes: list[str]
) -> list[str]:
    """Check the label order against the model's predictions, and return the final names.

    Guessed names are reordered if the predictions leave no doubt. Otherwise, raise an error if the model is
    no better than chance, or clearly better with another order.
    """
    names, guessed = initial.names, initial.guessed
    if (truth := labels.output_indices(data, names)) is None:
        return names
    predicted, outputs = scores.argmax(axis=1), len(names)
    order = label_order.better_order(predicted, truth, outputs)
    accuracy = balanced_accuracy(confusion(truth, predicted, outputs))
    if order is not None:
        better = balanced_accuracy(confusion(order[truth], predicted, outputs))
        if guessed and label_order.is_certain(predicted, order[truth], outputs):
            names = _reordered(names, order)
            notes.append(
                f"Chose {_flag(names)}, because that order fits the model's predictions best "
                f"(balanced accuracy {better:.0f}%)."
            )
            return names
        # If the data's labels are indices, the suggestion must reorder those, and not the names.
        in_data = {int(output): label for output, label in zip(truth, data.labels or (), strict=True)}
        suggested = _reordered([in_data.get(at, name) for at, name in enumerate(names)], order)
        problem = (
            f"The label order looks wrong: balanced accuracy on {data.path} is {accuracy:.0f}%, "
            f"but {better:.0f}% with {_flag(suggested)}"
        )
    elif guessed and labels.is_unnamed(names[-1]) and not label_order.is_certain(predicted, truth, outputs):
        problem = f"{data.path} has fewer labels than the model has outputs, and their order is unclear."
    elif not label_order.above_chance(predicted, truth, outputs, clearly=guessed):
        source = f"the tokenizer {options.tokenizer}" if options.tokenizer else "the tokenizer"
        problem = (
            f"On {data.path}, the Keras model is no better than chance (balanced accuracy {accuracy:.0f}%). "
            f"Check that {source} and the label order are the model's, and whether training cleaned the text."
        )
    else:
        if guessed:
            notes.append("Sorted the data's labels by name. The model's predictions confirm that order.")
        return names
    if guessed:
        raise EdgeclfError(f"{problem}\nName the outputs in order with --labels.")
    if not options.insist:
        raise EdgeclfError(f"{problem}\nTo export the model anyway, pass --insist.")
    notes.append(problem)
    return names


def _reordered(names: list[str], order: Array) -> list[str]:
    """Move each name to its output in `order`, and renumber the output_N placeholders."""
    moved = [names[label] for label in np.argsort(order)]
    return [labels.unnamed(at) if labels.is_unnamed(name) else name for at, name in enumerate(moved)]


def _flag(names: list[str]) -> str:
    return f"--labels {shlex.quote(labels.joined(names))}"
