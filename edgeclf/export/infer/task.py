"""Decides whether a model is single-label, multi-label or a regression, and sets its thresholds."""

from dataclasses import replace

from edgeclf.data import Data
from edgeclf.data.label_values import apparent_task
from edgeclf.data.labels import output_named
from edgeclf.data.tags import first_with_several
from edgeclf.export.options import AUTO, ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, listed
from edgeclf.tasks import TASKS, Task
from edgeclf.tasks.multi_label import DEFAULT_THRESHOLD
from edgeclf.tasks.single_label import KEPT_SHARE


def task_of(model: KerasModel) -> TaskName | None:
    """Return the task if the model itself shows it, and None if it may be single-label or multi-label."""
    if model.head == "value":
        return TaskName.REGRESSION
    # A sparse loss takes one class index per text, whatever the activation.
    is_unclear = model.has_several_sigmoids and not model.loss.name.startswith("sparse")
    return model.task or (None if is_unclear else TaskName.SINGLE_LABEL)


def _task_from_data(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> TaskName:
    if not (data and data.labels):
        raise EdgeclfError(
            f"{model.name} ends in {model.output_units} sigmoids, which can stand for one label per text or "
            "for several. Pass --task single-label or --task multi-label, or labelled --data."
        )
    names = options.labels if isinstance(options.labels, list | tuple) else ()
    several = first_with_several([label for label in set(data.labels) if output_named(label, names) is None])
    name = TaskName.MULTI_LABEL if several else TaskName.SINGLE_LABEL
    reason = "some texts have several labels or none" if several else "every text has exactly one label"
    notes.append(f"Chose --task {name}, because in {data.path}, {reason}.")
    return name


def choose_task(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> tuple[KerasModel, Task]:
    """Return the model with the output that its task needs, and that task with any fixed threshold."""
    name = task_of(model) or _task_from_data(options, model, data, notes)
    if model.has_unexplained_output and not (model.task or options.labels) and data and data.labels:
        # Nothing says what this linear output means, so the kind of labels does.
        apparent = apparent_task(data.labels, data.path)
        if apparent is (TaskName.REGRESSION if model.output_units == 1 else TaskName.MULTI_LABEL):
            name, model = apparent, replace(model, task=apparent)
            notes.append(f"Chose --task {name}, to suit the labels of {data.path}.")
    task = TASKS[name](none_label=options.none_label)
    if isinstance(options.threshold, float):
        return model, task.with_threshold(options.threshold, model.outputs)
    if options.threshold or name is TaskName.MULTI_LABEL:  # an automatic one is set once the labels are known
        task = task.with_threshold(DEFAULT_THRESHOLD, model.outputs)
    return model, task


def with_auto_threshold(
    task: Task, scores: Array, truth: Array, recorded: tuple[float, ...], notes: list[str]
) -> Task:
    """Apply --threshold auto. `recorded` has train's thresholds, if the model was fitted on these texts."""
    if recorded and replace(task, thresholds=recorded).rule.fits(scores.shape[1]):
        task, source = replace(task, thresholds=recorded), "the texts that train held out"
    else:
        task, source = task.with_best_thresholds(scores, truth), "the data"
    is_single = task.name is TaskName.SINGLE_LABEL
    aim = f"keeps {KEPT_SHARE:.0%} of the right answers" if is_single else "gives each label its best F1"
    notes.append(
        f"--threshold {AUTO} {aim} on {source}: {listed([f'{each:.4g}' for each in task.thresholds])}."
    )
    return task
