"""Least squares on covariances: which channels to keep, and how to predict the others from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeclf.runtime.arrays import Array

_RIDGE = 1e-4  # ridge regularization, as a fraction of the mean channel variance


@dataclass(frozen=True)
class InputStats:
    """Statistics of the input channels of one weight matrix."""

    mean: Array
    covariance: Array
    metric: Array  # the loss from an error in the channels is `error @ metric @ error`

    def part(self, channels: slice) -> "InputStats":
        block = (channels, channels)
        return InputStats(self.mean[channels], self.covariance[block], self.metric[block])


def _ridge(covariance: Array) -> float:
    return _RIDGE * float(np.diag(covariance).mean()) + 1e-12


def reconstruction(stats: InputStats, basis: Array) -> tuple[Array, Array]:
    """Return the matrix and offset that best reconstruct `channels` from `channels @ basis`."""
    shared = basis.T @ (stats.covariance + _ridge(stats.covariance) * np.eye(len(basis)))
    matrix = np.linalg.solve(shared @ basis, shared)
    return matrix, stats.mean - stats.mean @ basis @ matrix


def rank_channels(all_stats: Sequence[InputStats]) -> Array:
    """Return a permutation matrix whose columns select the channels in order of importance.

    The order is greedy: each channel explains the most of the residual that the earlier ones leave.
    """
    residuals = [stats.covariance.copy() for stats in all_stats]
    losses = [stats.covariance @ stats.metric for stats in all_stats]
    terms = list(zip(residuals, losses, [_ridge(stats.covariance) for stats in all_stats], strict=True))
    order: list[int] = []
    for _ in all_stats[0].mean:
        gains = np.zeros(len(all_stats[0].mean))
        for residual, loss, ridge in terms:
            gains += np.einsum("ij,ij->i", loss, residual) / (np.diag(residual) + ridge)
        gains[order] = -np.inf
        order.append(best := int(np.argmax(gains)))
        for residual, loss, ridge in terms:
            coefficients = residual[:, best] / (residual[best, best] + ridge)
            loss -= np.outer(coefficients, loss[best])
            residual -= np.outer(coefficients, residual[best])
    return np.eye(len(order))[:, order]


def principal_components(all_stats: Sequence[InputStats]) -> Array:
    """Return whitened principal components as columns, ordered by how much of the loss each explains."""
    weights = [np.sum(stats.covariance * stats.metric) + 1e-30 for stats in all_stats]
    covariance = np.average([stats.covariance for stats in all_stats], 0, weights)
    values, vectors = np.linalg.eigh(covariance)
    roots = np.sqrt(np.maximum(values, 0) + _ridge(covariance))
    root, metric = vectors * roots, np.sum([stats.metric for stats in all_stats], 0)
    basis: Array = vectors / roots @ np.linalg.eigh(root.T @ metric @ root)[1][:, ::-1]
    # Fix the signs, because those of eigenvectors depend on the linear algebra library.
    return basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(len(basis))])
