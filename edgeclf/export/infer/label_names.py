"""Names the model's outputs, from --labels or from the data, and checks them against its predictions."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeclf.data import Data, labels
from edgeclf.data.label_values import check_are_classes
from edgeclf.export.infer import label_order, tag_order
from edgeclf.export.options import ExportOptions
from edgeclf.importers.tokenizers.word_files import read_names
from edgeclf.metrics.classification import balanced_accuracy, confusion
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.tasks import Task
from edgeclf.tasks.regression import OUTPUT_NAME
from edgeclf.tasks.single_label import NONE

_ROWS_TO_SHOW_CHANCE = 100  # on fewer, even a good model's correlation may not be significant


@dataclass(frozen=True)
class LabelNames:
    """The label of each output of the model, in order."""

    names: list[str]
    guessed: bool = False  # True if these are the data's labels in sorted order


def _names_in(data: Data, task: Task, outputs: int) -> list[str]:
    """Return the data's label names in their likeliest order, or none if its labels are output indices."""
    found = task.label_names(data)
    if labels.are_indices(found):
        return []
    if len(data.label_columns) == outputs:
        return list(data.label_columns)
    if task.name is TaskName.SINGLE_LABEL:
        check_are_classes(found, data.path)
    return labels.sorted_names(replace(data, labels=found), outputs)


def initial_label_names(
    options: ExportOptions, data: Data | None, task: Task, outputs: int, notes: list[str]
) -> LabelNames:
    """Return the names from --labels, or else those in the data, or else the output indices."""
    given = read_names(options.labels, outputs) if isinstance(options.labels, Path) else options.labels
    if task.name is TaskName.REGRESSION:
        if given and len(given) > 1:
            raise EdgeclfError("A regression model has no classes. Leave out --labels.")
        return LabelNames(list(given or [OUTPUT_NAME]))
    names = labels.checked_names(given, outputs) if given else data and _names_in(data, task, outputs)
    if not names:
        notes.append("The labels are the output indices. To name them, pass --labels.")
        return LabelNames([str(output) for output in range(outputs)])
    if len(names) < outputs:
        notes.append(
            f"The model has {outputs} outputs but only {len(names)} label names. "
            "The other outputs are named output_N, where N is their index."
        )
    return LabelNames(labels.with_unnamed(names, outputs), guessed=not given)


def confirm_label_names(
    initial: LabelNames, task: Task, scores: Array, data: Data, options: ExportOptions, notes: list[str]
) -> list[str]:
    """Check the label order against the model's predictions, and return the final names.

    Guessed names are reordered if the predictions leave no doubt. Otherwise, raise an error if the model is
    no better than chance, or clearly better with another order.
    """
    if (truth := task.truth(data, initial.names)) is None:
        return initial.names
    if task.name is TaskName.SINGLE_LABEL:
        rows = np.flatnonzero(truth != NONE)
        if not len(rows):
            raise EdgeclfError(
                f"Every text of {data.path} has the --none-label. Add texts with other labels."
            )
        names, problem = _check_classes(initial, scores[rows], truth[rows], data.part(rows), options, notes)
    else:
        names, problem = _check_correlation(initial, scores, truth, data, options, notes)
    if problem and initial.guessed:
        raise EdgeclfError(f"{problem}\nName the outputs in order with --labels.")
    if problem and not options.insist:
        raise EdgeclfError(f"{problem}\nTo export the model anyway, pass --insist.")
    notes += [problem] if problem else []
    return names


def _no_better_than_chance(data: Data, options: ExportOptions, figure: str = "") -> str:
    source = f"the tokenizer {options.tokenizer}" if options.tokenizer else "the tokenizer"
    return (
        f"On {data.path}, the Keras model is no better than chance{figure}. "
        f"Check that {source} and the label order are the model's, and whether training cleaned the text."
    )


def _check_correlation(
    initial: LabelNames, scores: Array, truth: Array, data: Data, options: ExportOptions, notes: list[str]
) -> tuple[list[str], str | None]:
    """Return the names of a multi-label or regression model, and what is wrong with them, if anything."""
    names = initial.names
    if len(names) > 1 and (order := tag_order.better_order(scores, truth)) is not None:
        flag = _flag(_reordered(names, order))
        if not initial.guessed or not tag_order.is_certain(scores[:, order], truth):
            return names, f"The label order looks wrong: on {data.path}, the predictions fit {flag} better."
        notes.append(f"Chose {flag}, because that order fits the model's predictions best.")
        return _reordered(names, order), None
    if initial.guessed and labels.is_unnamed(names[-1]):
        return names, f"{data.path} has fewer labels than the model has outputs, and their order is unclear."
    if not tag_order.above_chance(scores, truth) and (initial.guessed or len(truth) >= _ROWS_TO_SHOW_CHANCE):
        return names, _no_better_than_chance(data, options)
    if len(names) == 1 and np.mean((scores[:, 0] - truth) ** 2) > truth.var():
        notes.append(
            f"The mean of the targets in {data.path} is closer to them than Keras's values are. "
            "If training scaled its targets, your app has to undo that."
        )
    return names, None


def _check_classes(
    initial: LabelNames, scores: Array, truth: Array, data: Data, options: ExportOptions, notes: list[str]
) -> tuple[list[str], str | None]:
    """Return the names of a single-label model, and what is wrong with them, if anything."""
    names, guessed = initial.names, initial.guessed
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
            return names, None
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
        problem = _no_better_than_chance(data, options, f" (balanced accuracy {accuracy:.0f}%)")
    else:
        if guessed:
            order_name = (
                "Took the labels in column order"
                if data.label_columns
                else "Sorted the data's labels by name"
            )
            notes.append(f"{order_name}. The model's predictions confirm that order.")
        return names, None
    return names, problem


def _reordered(names: list[str], order: Array) -> list[str]:
    """Move each name to its output in `order`, and renumber the output_N placeholders."""
    moved = [names[label] for label in np.argsort(order)]
    return [labels.unnamed(at) if labels.is_unnamed(name) else name for at, name in enumerate(moved)]


def _flag(names: list[str]) -> str:
    return f"--labels {shlex.quote(labels.joined(names))}"
