"""Least squares on covariances: which channels to keep, and how the others follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeclf.runtime.arrays import Array

_RIDGE = 1e-4  # of a channel's mean variance


@dataclass(frozen=True)
class InputStats:
    """Some channels, as one matrix reads them."""

    mean: Array
    covariance: Array
    metric: Array  # an error in the channels costs `error @ metric @ error`

    def part(self, channels: slice) -> "InputStats":
        return InputStats(
            self.mean[channels], self.covariance[channels, channels], self.metric[channels, channels]
        )


def _ridge(covariance: Array) -> float:
    return _RIDGE * float(np.diag(covariance).mean()) + 1e-12


def reconstruction(stats: InputStats, basis: Array) -> tuple[Array, Array]:
    """The matrix and offset that best give back `channels` from `channels @ basis`."""
    shared = basis.T @ (stats.covariance + _ridge(stats.covariance) * np.eye(len(basis)))
    matrix = np.linalg.solve(shared @ basis, shared)
    return matrix, stats.mean - stats.mean @ basis @ matrix


def rank_channels(all_stats: Sequence[InputStats]) -> Array:
    """Columns of the identity. Each is the channel that explains most of what those before it leave."""
    left = [
        (stats.covariance.copy(), stats.covariance @ stats.metric, _ridge(stats.covariance))
        for stats in all_stats
    ]
    order: list[int] = []
    for _ in all_stats[0].mean:
        gains = np.sum(
            [np.einsum("ij,ij->i", cost, spread) / (np.diag(spread) + floor) for spread, cost, floor in left],
            0,
        )
        gains[order] = -np.inf
        order.append(best := int(np.argmax(gains)))
        for spread, cost, floor in left:
            share = spread[:, best] / (spread[best, best] + floor)
            cost -= np.outer(share, cost[best])
            spread -= np.outer(share, spread[best])
    return np.eye(len(order))[:, order]


def principal_components(all_stats: Sequence[InputStats]) -> Array:
    """Columns that mix the channels, the one that explains most first. All mixtures vary alike."""
    weights = [np.sum(stats.covariance * stats.metric) + 1e-30 for stats in all_stats]
    covariance = np.average([stats.covariance for stats in all_stats], 0, weights)
    values, vectors = np.linalg.eigh(covariance)
    roots = np.sqrt(np.maximum(values, 0) + _ridge(covariance))
    root, metric = vectors * roots, np.sum([stats.metric for stats in all_stats], 0)
    basis: Array = vectors / roots @ np.linalg.eigh(root.T @ metric @ root)[1][:, ::-1]
    # The sign of an eigenvector is up to the library.
    return basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(len(basis))])  # type: ignore[no-any-return]
