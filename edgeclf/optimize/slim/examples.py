"""The texts that slimming learns from, with the original's scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgeclf.network import Network
from edgeclf.runtime.arrays import Array

_RARE_USES, _RARE_SHARE = 5, 0.05
_VALUES_AT_ONCE = 24_000_000
_TEXTS_AT_ONCE = 256


def shuffle_rare_words(ids: Array, seed: int = 0) -> Array:
    """The same texts with their rare words shuffled among them.

    A model knows its training texts by their rare words, so it is too sure of them, and any copy of it
    agrees too well. Without that help they are about as hard as texts that it never saw.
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
    ids: Array
    scores: Array

    def __getitem__(self, rows: "slice | Array") -> "Examples":
        return Examples(self.ids[rows], self.scores[rows])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def uncertainty(self) -> Array:
        """From 1 where two labels tie, down to 0 where the label is certain."""
        second, first = np.sort(self.scores, axis=1)[:, -2:].T
        result: Array = 2 * np.sqrt(first * second) / (first + second + 1e-30)
        return result

    def sample_uncertain(self, count: int) -> "Examples":
        """Drawn by their closeness, since only those can change their label. Any start is such a draw too."""
        labels = self.scores.argmax(axis=1)
        # A rare class gets more than its share, or the channels that only it needs would look idle.
        chances = (self.uncertainty + 1e-3) / np.sqrt(np.bincount(labels)[labels])
        keys = np.random.default_rng(0).exponential(size=len(self)) / chances
        return self[np.argsort(keys, kind="stable")[:count]]

    def batches(self, network: Network) -> Iterator["Examples"]:
        """Of similar length, and small enough to keep every value of `network` in memory."""
        values = sum(network.uses(layer) * sum(weight.shape) for layer, _, weight in network.weights())
        size = int(np.clip(_VALUES_AT_ONCE // values, 1, _TEXTS_AT_ONCE))
        order = np.argsort(np.count_nonzero(self.ids, axis=1), kind="stable")
        return (self[order[at : at + size]] for at in range(0, len(order), size))
