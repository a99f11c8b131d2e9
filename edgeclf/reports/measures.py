"""Formats each task's metrics as table cells."""

from collections.abc import Sequence

from edgeclf.metrics.comparison import Comparison
from edgeclf.reports.tables import Row
from edgeclf.reports.units import percent
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks import TASKS
from edgeclf.tasks.task import LabelScores

# By heading: the metrics that are shown only where they were measured.
_OPTIONAL = {"answered": "answered", "calibration error": "calibration_error", "AUROC against none": "auroc"}
_PLAIN_FORMATS = {
    "mae": "#.4g",
    "rmse": "#.4g",
    "correlation": ".3f",
    "calibration_error": ".3f",
    "auroc": ".3f",
}


def _cell(scores: Comparison, field: str) -> str:
    value = getattr(scores, field)
    return (
        format(value, _PLAIN_FORMATS[field])
        if field in _PLAIN_FORMATS and value is not None
        else percent(value)
    )


def task_measures(task: TaskName, scores: Comparison) -> Row:
    """Return the task's metrics, with the main one first."""
    return {heading: _cell(scores, field) for heading, field in TASKS[task].measures.items()}


def main_measure(task: TaskName, scores: Comparison) -> Row:
    return dict([next(iter(task_measures(task, scores).items()))])


def all_measures(task: TaskName, scores: Comparison) -> Row:
    measured = {heading: field for heading, field in _OPTIONAL.items() if getattr(scores, field) is not None}
    return task_measures(task, scores) | {
        heading: _cell(scores, field) for heading, field in measured.items()
    }


def drop_heading(task: TaskName) -> str:
    return f"{TASKS[task].drop_name} (95% CI)"


def label_rows(by_label: Sequence[LabelScores]) -> list[Row]:
    return [
        {
            "label": each.label,
            "texts": f"{each.texts:,}",
            "precision": percent(each.precision),
            "recall": percent(each.recall),
        }
        for each in by_label
    ]
