"""Finds the task and the label names of a new model from its training data."""

from collections import Counter
from dataclasses import replace

from edgeclf.data import Data
from edgeclf.data.label_values import apparent_task, check_are_classes
from edgeclf.data.labels import are_indices, checked_names, without_case_variants
from edgeclf.data.tags import as_label
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.tasks import TASKS, Task
from edgeclf.tasks.multi_label import DEFAULT_THRESHOLD
from edgeclf.tasks.regression import OUTPUT_NAME
from edgeclf.training.options import TrainOptions

_FEW_VALUES = 20  # up to this many different fractions could also be class names, such as version numbers


def _task_name(data: Data, options: TrainOptions, notes: list[str]) -> TaskName:
    others = [label for label in data.labels or () if label not in (options.labels or ())]
    if options.task or not others:
        return options.task or TaskName.SINGLE_LABEL
    name = apparent_task(others, data.path)
    if name is TaskName.REGRESSION and len(set(others)) <= _FEW_VALUES:
        raise EdgeclfError(
            f"{data.path} has labels such as {max(others, key=len)[:80]}, which look like continuous values. "
            "To predict a number, pass --task regression. If they are classes, name them all with --labels."
        )
    if name is not TaskName.SINGLE_LABEL:
        notes.append(f"Chose --task {name}, to suit the labels of {data.path}.")
    return name


def _class_names(data: Data, task: Task, notes: list[str]) -> list[str]:
    """Return the data's labels in column order, or else sorted.

    Labels that differ only in case are merged, under their most common spelling.
    """
    if data.label_columns:
        return checked_names(data.label_columns, len(data.label_columns))
    if task.name is TaskName.SINGLE_LABEL:
        check_are_classes(data.labels or (), data.path)
    spellings = [name for name, _ in Counter(task.label_names(data)).most_common()]
    if are_indices(spellings):
        names = list(map(str, sorted({int(float(name)) for name in spellings})))
    else:
        names = sorted(without_case_variants(spellings))
        if merged := sorted(set(spellings) - set(names)):
            notes.append(
                f"Labels that differ only in case, such as {merged[0]!r}, count as one. "
                "To keep them apart, name all labels with --labels."
            )
    if len(names) < 2:
        only = f"the label {shortened(names[0])!r}" if names else "no label"
        raise EdgeclfError(f"Every text of {data.path} has {only}. Training needs two or more.")
    if 2 * len(names) > (rows := len(data.labels or ())):
        advice = ", or pass --task regression" if are_indices(names) else ""
        raise EdgeclfError(
            f"{data.path} has {len(names):,} different labels in {rows:,} rows. Check --label-column{advice}."
        )
    return checked_names(names, len(names))


def task_and_names(data: Data, options: TrainOptions, notes: list[str]) -> tuple[Task, list[str]]:
    """Return the task, and the name of each output in order."""
    task = TASKS[_task_name(data, options, notes)]()
    if options.class_weight != "none" and task.name is not TaskName.SINGLE_LABEL:
        raise EdgeclfError(f"--class-weight applies only to single-label data, and this task is {task.name}.")
    if task.name is TaskName.REGRESSION:
        if options.labels:
            raise EdgeclfError("A regression model has no classes. Leave out --labels.")
        if (values := task.truth(data, [OUTPUT_NAME])) is not None and not values.std():
            raise EdgeclfError(
                f"Every text of {data.path} has the value {values[0]:g}. Check --label-column."
            )
        return task, [OUTPUT_NAME]
    names = (
        checked_names(options.labels, len(options.labels))
        if options.labels
        else _class_names(data, task, notes)
    )
    is_multi_label = task.name is TaskName.MULTI_LABEL
    return task.with_threshold(DEFAULT_THRESHOLD, len(names)) if is_multi_label else task, names


def with_plain_labels(data: Data, task: Task, names: list[str]) -> Data:
    """Return the data with each label in the one spelling that the saved splits have."""
    truth = task.truth(data, names, advice="")
    assert truth is not None
    if task.name is TaskName.MULTI_LABEL:
        return replace(data, labels=[as_label([names[at] for at in row.nonzero()[0]]) for row in truth])
    plain = map(repr, truth.tolist()) if task.name is TaskName.REGRESSION else (names[at] for at in truth)
    return replace(data, labels=list(plain))
