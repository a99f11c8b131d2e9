"""Turns a linear model's margins into probabilities, by scales that are fitted on held-out texts."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName

_TYPICAL = np.array([3.0, 0.0])  # the slope and intercept from an SVM's margin to log-odds
# Penalties keep the scale finite if no held-out text is wrong, and a rare label's scale near the common one.
_SHARED_PENALTY, _LABEL_PENALTY = 0.01, 0.5


def _temperature(margins: Array, truth: Array, weights: Array) -> float:
    """Return the factor that minimizes the softmax's cross-entropy. It changes no text's label."""

    def loss(factor: float) -> float:
        right = log_softmax(factor * margins, axis=1)[np.arange(len(truth)), truth]
        return float(_SHARED_PENALTY * factor**2 - weights @ right)

    return float(minimize_scalar(loss, bounds=(0.1, 100), options={"xatol": 1e-2}).x)


def _platt(margins: Array, truth: Array, prior: Array, penalty: float) -> Array:
    """Return the slope and intercept of a logistic regression on the margins."""

    def loss(line: Array) -> tuple[float, Array]:
        logits = line[0] * margins + line[1]
        errors, change = expit(logits) - truth, line - prior
        total = penalty * change @ change - log_expit(np.where(truth, logits, -logits)).sum()
        return total, np.array([errors @ margins, errors.sum()]) + 2 * penalty * change

    line: Array = minimize(loss, prior, jac=True, bounds=[(0.1, None), (None, None)]).x
    return line


def calibration(task: TaskName, margins: Array, truth: Array, weights: Array) -> tuple[Array, Array]:
    """Return the factor and the shift of each unit, which make logits of its margins."""
    units = margins.shape[1]
    if task is TaskName.REGRESSION:
        return np.ones(1), np.zeros(1)
    if task is TaskName.SINGLE_LABEL:
        both = np.hstack([0 * margins, margins]) if units == 1 else margins
        return np.full(units, _temperature(both, truth, weights)), np.zeros(units)
    margins = margins.astype(np.float64)
    shared = _platt(margins.ravel(), truth.ravel(), _TYPICAL, _SHARED_PENALTY)
    factors, shifts = np.transpose(
        [_platt(*each, shared, _LABEL_PENALTY) for each in zip(margins.T, truth.T, strict=True)]
    )
    return factors, shifts
