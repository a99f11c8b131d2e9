"""What differs between single-label classification, multi-label classification and regression."""

from edgeclf.runtime.decision import TaskName
from edgeclf.tasks.multi_label import MultiLabel
from edgeclf.tasks.regression import Regression
from edgeclf.tasks.single_label import SingleLabel
from edgeclf.tasks.task import Task

__all__ = ["TASKS", "MultiLabel", "Regression", "SingleLabel", "Task"]

TASKS: dict[TaskName, type[Task]] = {task.name: task for task in (SingleLabel, MultiLabel, Regression)}
