"""Checks which output belongs to each label of a multi-label model, from how they are correlated."""

import numpy as np

from edgeclf.runtime.arrays import Array

_CLEAR, _ABOVE_CHANCE = 3, 2.5  # in standard errors


def _standardized(columns: Array) -> Array:
    values = np.nan_to_num(columns.astype(np.float64))
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12))


def _is_positive(per_row: Array, errors: float) -> bool:
    return bool(per_row.mean() > errors * per_row.std() / len(per_row) ** 0.5 + 1e-9)


def above_chance(scores: Array, truth: Array) -> bool:
    """Return whether the scores rise significantly with the true labels, or with the true values."""
    products = _standardized(scores) * _standardized(truth.reshape(scores.shape))
    return _is_positive(products.sum(axis=1), _ABOVE_CHANCE)


def is_certain(scores: Array, truth: Array) -> bool:
    """Return whether each label is clearly correlated with its own output."""
    return all(_is_positive(each, _CLEAR) for each in (_standardized(scores) * _standardized(truth)).T)


def better_order(scores: Array, truth: Array) -> "Array | None":
    """Return each label's output in a clearly better order than the current one, or None if there is none."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    scores, truth = _standardized(scores), _standardized(truth)
    order: Array = linear_sum_assignment(truth.T @ scores + 1e-6 * np.eye(truth.shape[1]), maximize=True)[1]
    return order if _is_positive((truth * (scores[:, order] - scores)).sum(axis=1), _CLEAR) else None
