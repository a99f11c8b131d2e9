"""The texts on which export tries out the settings that no file records."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from edgeclf.export.infer.label_order import right_rows
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import MAX_LENGTH, TextSpec, Tokenizer

COMPARED_ROWS = 1000
_WHOLE_BATCH = 100


@dataclass(frozen=True)
class Texts:
    """The sample that export checks on, as uncut ids."""

    model: KerasModel
    whole: list[Array]
    truth: "Array | None"
    known: dict[TextSpec, Array] = field(default_factory=dict)  # scores

    def ids(self, spec: TextSpec, rows: Any = slice(None)) -> Array:
        fit = Tokenizer(spec, {}).pad_or_truncate
        return np.concatenate([fit(self.whole[row]) for row in np.arange(len(self.whole))[rows]])

    def scores(self, spec: TextSpec) -> Array:
        if spec not in self.known:
            self.known[spec] = self.model.scores(self.ids(spec))
        return self.known[spec]

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(ids) for ids in self.whole])

    def whole_scores(self, spec: TextSpec) -> "Array | None":
        """Keras on texts of similar length together, so that they are neither cut nor padded much."""
        if self.model.length:
            return None
        order = np.argsort(self.sizes, kind="stable")
        batches = []
        for rows in np.array_split(order, len(order) // _WHOLE_BATCH + 1):
            length = int(np.clip(self.sizes[rows].max(), self.model.shortest, MAX_LENGTH))
            try:
                batches.append(self.model.scores(self.ids(replace(spec, length=length), rows)))
            except EdgeclfError:  # a position embedding may set a limit that the input does not show
                return None
        return np.concatenate(batches)[np.argsort(order)]


def clear_winner(scores: Mapping[str, Array], truth: Array, margin: float = 0) -> tuple[str, float] | None:
    """The choice that is more accurate than each other one beyond noise, and its lead in points."""
    right = {choice: right_rows(each, truth) for choice, each in scores.items()}
    best = max(right, key=lambda choice: right[choice].sum())
    leads = [paired_drop(right[best], right[other]) for other in right if other != best]
    return (best, min(lead.points for lead in leads)) if all(lead.low > margin for lead in leads) else None
