"""The tokenized texts on which export compares candidates for the settings that no file records."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from edgeclf.export.infer.label_order import correct_predictions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import MAX_LENGTH, TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.tasks import Task
from edgeclf.tasks.single_label import NONE

COMPARED_ROWS = 1000  # the most texts on which two settings are compared
_UNTRUNCATED_BATCH = 100


@dataclass(frozen=True)
class TokenizedTexts:
    """The texts that export checks on, as token ids that are neither truncated nor padded."""

    model: KerasModel
    sequences: list[Array]
    truth: "Array | None"  # each text's true answer
    task: Task
    _score_cache: dict[TextSpec, Array] = field(default_factory=dict)

    def ids(self, spec: TextSpec, rows: Any = slice(None)) -> Array:
        """Return the model input for the given rows, padded and truncated as `spec` says."""
        pad = Tokenizer(spec, {}).pad_or_truncate
        return np.concatenate([pad(self.sequences[row]) for row in np.arange(len(self.sequences))[rows]])

    def scores(self, spec: TextSpec) -> Array:
        """Return Keras's scores for all the texts under `spec`."""
        if spec not in self._score_cache:
            self._score_cache[spec] = self.model.scores(self.ids(spec))
        return self._score_cache[spec]

    @cached_property
    def lengths(self) -> Array:
        return np.array([len(ids) for ids in self.sequences])

    def untruncated_scores(self, spec: TextSpec) -> "Array | None":
        """Return Keras's scores without truncation, or None if the model limits the sequence length.

        Texts of similar length are batched together, so that they need little padding.
        """
        if self.model.length:
            return None
        order = np.argsort(self.lengths, kind="stable")
        batches = []
        for rows in np.array_split(order, len(order) // _UNTRUNCATED_BATCH + 1):
            length = int(np.clip(self.lengths[rows].max(), self.model.min_length, MAX_LENGTH))
            try:
                batches.append(self.model.scores(self.ids(replace(spec, length=length), rows)))
            except EdgeclfError:  # a position embedding may limit the length, whatever the input shape
                return None
        return np.asarray(np.concatenate(batches)[np.argsort(order)])


def _is_right(task: Task, scores: Array, truth: Array) -> Array:
    if task.name is not TaskName.SINGLE_LABEL:
        return task.is_right(scores, truth)
    has_label = truth != NONE
    return correct_predictions(scores[has_label], truth[has_label]) if has_label.any() else has_label


def clear_winner(
    task: Task, scores: Mapping[str, Array], truth: Array, margin: float = 0
) -> tuple[str, float] | None:
    """Return the choice that is significantly more accurate than all the others, and its lead in points.

    Return None unless each 95% interval of its lead lies above `margin`.
    """
    correct = {choice: _is_right(task, each, truth) for choice, each in scores.items()}
    best = max(correct, key=lambda choice: correct[choice].sum())
    leads = [paired_drop(correct[best], correct[other]) for other in correct if other != best]
    return (best, min(lead.points for lead in leads)) if all(lead.low > margin for lead in leads) else None
