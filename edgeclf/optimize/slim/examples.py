"""The texts that slimming fits on, with the original model's scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edgeclf.network import Network
from edgeclf.runtime.arrays import Array
from edgeclf.tasks import SingleLabel, Task

_RARE_USES, _RARE_SHARE = 5, 0.05
_VALUES_AT_ONCE = 24_000_000
_TEXTS_AT_ONCE = 256


def shuffle_rare_words(ids: Array, seed: int = 0) -> Array:
    """Return the texts with their rare tokens shuffled among them.

    A model memorizes its training texts by their rare tokens, so it is overconfident on them, and any
    approximation of it agrees too well. After shuffling, they are about as hard as unseen texts.
    """
    uses = np.bincount(ids.ravel())
    uses[0] = 0
    order = np.argsort(uses, kind="stable")
    rare = uses <= _RARE_USES
    rare[order[np.cumsum(uses[order]) <= _RARE_SHARE * uses.sum()]] = True
    rare[0] = False
    shuffled = ids.copy()
    shuffled[rare[ids]] = np.random.default_rng(seed).permutation(ids[rare[ids]])
    return shuffled


@dataclass(frozen=True)
class Examples:
    """Token ids with the original model's scores for them."""

    ids: Array
    scores: Array
    task: Task = field(default_factory=SingleLabel)

    def __getitem__(self, rows: "slice | Array") -> "Examples":
        return Examples(self.ids[rows], self.scores[rows], self.task)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def uncertainty(self) -> Array:
        return self.task.uncertainty(self.scores)

    def sample_uncertain(self, count: int) -> "Examples":
        """Sample texts in proportion to their uncertainty, since only uncertain labels can flip.

        Any prefix of the result is such a sample too.
        """
        labels = self.task.strata(self.task.decide(self.scores))
        # Oversample rare classes, or the channels that only they need would look unused.
        chances = (self.uncertainty + 1e-3) / np.sqrt(np.bincount(labels)[labels])
        keys = np.random.default_rng(0).exponential(size=len(self)) / chances
        return self[np.argsort(keys, kind="stable")[:count]]

    def batches(self, network: Network) -> Iterator["Examples"]:
        """Return batches of texts of similar length, small enough to keep all activations in memory."""
        values = sum(network.uses(layer) * sum(weight.shape) for layer, _, weight in network.weights())
        size = int(np.clip(_VALUES_AT_ONCE // values, 1, _TEXTS_AT_ONCE))
        order = np.argsort(np.count_nonzero(self.ids, axis=1), kind="stable")
        return (self[order[at : at + size]] for at in range(0, len(order), size))
