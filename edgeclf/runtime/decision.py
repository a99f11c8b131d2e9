"""The rule that turns a text's scores into its answer. It is the part of a task that runs on a device."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.result import Result

NO_LABEL = "(none)"  # how output shows that a text has no label


class TaskName(StrEnum):
    """The values of `--task`."""

    SINGLE_LABEL = "single-label"
    MULTI_LABEL = "multi-label"
    REGRESSION = "regression"


_as_array = lru_cache(maxsize=16)(lambda thresholds: np.array(thresholds, np.float32))
_SINGLE_LABEL, _MULTI_LABEL = TaskName.SINGLE_LABEL, TaskName.MULTI_LABEL  # faster to look up


@dataclass(frozen=True)
class DecisionRule:
    """A task with its thresholds: none or one for single-label, and one per label for multi-label."""

    task: TaskName = TaskName.SINGLE_LABEL
    thresholds: tuple[float, ...] = ()

    @classmethod
    def from_manifest(cls, record: dict[str, Any]) -> "DecisionRule":
        return cls(TaskName(record.get("task", cls.task)), tuple(record.get("thresholds", ())))

    def to_manifest(self) -> dict[str, Any]:
        """Return the manifest's entries. The default rule has none, so older versions can open its bundle."""
        return {} if self == DecisionRule() else {"task": self.task.value, "thresholds": self.thresholds}

    def fits(self, label_count: int) -> bool:
        """Return whether the rule is valid for a model with this many outputs."""
        counts = {_SINGLE_LABEL: (0, 1), _MULTI_LABEL: (label_count,), TaskName.REGRESSION: (0,)}
        return (
            len(self.thresholds) in counts[self.task]
            and all(0 < each <= 1 for each in self.thresholds)
            and (label_count == 1 if self.task is TaskName.REGRESSION else label_count > 1)
        )

    def result(self, names: list[str], row: Array, truncated: bool, no_known_words: bool) -> Result:
        """Build a Result from one text's scores, which may have a batch axis."""
        result: Any = Result.__new__(Result)
        best = row.argmax()
        result.label, result.score = names[best], row.item(best)
        result.truncated, result.no_known_words = truncated, no_known_words
        result._names, result._row = names, row
        if self.task is _SINGLE_LABEL:
            if self.thresholds and (no_known_words or result.score < self.thresholds[0]):
                result.label = None
        elif self.task is _MULTI_LABEL:
            reached = () if no_known_words else (row >= _as_array(self.thresholds)).nonzero()[-1].tolist()
            ranked = sorted(reached, key=row.item, reverse=True)
            result.labels = [names[each] for each in ranked]
            result.label = names[ranked[0]] if ranked else None
            result.score = row.item(ranked[0] if ranked else best)
        else:
            result.label, result.value = None, result.score
        return result  # type: ignore[no-any-return]
