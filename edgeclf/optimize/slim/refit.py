"""Refits the weights of a pruned network, so that its margins match the original model's again.

It runs a few rounds of Levenberg-Marquardt: damped least squares on the Jacobian of the texts' margins.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.network import Network
from edgeclf.network.layers import Linear
from edgeclf.network.weight import Weight
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.gradients import margin_gradients
from edgeclf.optimize.slim.pruning import skip_recurrent_padding
from edgeclf.runtime.arrays import Array

_MAX_WEIGHTS = 4000  # solving is cubic in the number of weights
_ROUNDS, _MAX_ERROR_RATIO = 6, 0.95  # stop after a round that leaves more than this fraction of the error
_DAMPING, _DAMPING_STEP, _TRIES = 0.1, 5, 4

_Columns = dict[tuple[str, str], slice]  # by layer and field: the parameter's columns in the Jacobian


def _values(network: Network, name: str, field: str) -> Array:
    value = getattr(network[name], field)
    result: Array = value.values if isinstance(value, Weight) else value
    return result


def _choose_parameters(network: Network) -> _Columns:
    """Choose the parameters to refit, smallest first, and assign their columns in the Jacobian.

    The last layer is excluded, because a sigmoid head's two columns must remain each other's negation.
    """
    fields = [
        (layer.name, field)
        for layer in network.layers[:-1]
        if isinstance(layer, Linear)
        for field in ("bias", *layer.weights())
    ]
    columns, stop = {}, 0
    for field in sorted(fields, key=lambda field: _values(network, *field).size):
        if stop + (size := _values(network, *field).size) <= _MAX_WEIGHTS:
            columns[field] = slice(stop, stop := stop + size)
    return columns


def _normal_equations(network: Network, columns: _Columns, examples: Examples) -> tuple[Array, Array]:
    """Return JᵀJ and Jᵀr for the weighted Jacobian J and the residuals r of the margins."""
    count, skipping = max(span.stop for span in columns.values()), skip_recurrent_padding(network)
    jacobians, errors = [], []
    for batch in examples.batches(network):
        residuals, products = margin_gradients(skipping, batch)
        rows = np.zeros((len(batch), count), np.float32)
        for product in products:
            name, field = product.matrix
            if product.matrix in columns:
                shape = (len(batch), product.inputs.shape[-1], -1)
                found = product.inputs.swapaxes(1, 2) @ product.gradients
                rows[:, columns[name, field]].reshape(shape)[..., product.columns] = found
            if field == "kernel" and (name, "bias") in columns:
                rows[:, columns[name, "bias"]] = product.gradients.sum(axis=1)
        # Give less weight to outliers: texts with a large residual or an unusually large gradient.
        norms = np.linalg.norm(rows, axis=1)
        excess = np.maximum(norms / (3 * np.median(norms) + 1e-20), 1)
        weights = np.sqrt(batch.uncertainty + 0.05) / np.sqrt(np.abs(residuals) + 0.1) / excess
        jacobians.append(np.nan_to_num(rows * weights[:, None]))
        errors.append(np.nan_to_num(residuals * weights))
    jacobian = np.concatenate(jacobians)
    jacobian[np.abs(jacobian) < 1e-12] = 0
    return jacobian.T @ jacobian, jacobian.T @ np.concatenate(errors)


def _updated(network: Network, columns: _Columns, step: Array) -> Network:
    """Return the network with `step` added to the refitted parameters."""
    for (name, field), span in columns.items():
        old = _values(network, name, field)
        new = old + step[span].reshape(old.shape).astype(np.float32)
        change: dict[str, Any] = {field: new if field == "bias" else Weight(new)}
        network = network.swap(network[name], replace(network[name], **change))
    return network


def refit(network: Network, examples: Examples, error: Callable[[Network], float], enough: float) -> Network:
    """Return the refitted network, stopping once `error` is at most `enough`.

    A round is kept only if it lowers `error`, which should be measured on texts other than `examples`.
    """
    columns, damping, best = _choose_parameters(network), _DAMPING, error(network)
    before = np.inf
    for _ in range(_ROUNDS if columns else 0):
        if best <= enough or best > _MAX_ERROR_RATIO * before:
            break
        before = best
        hessian, gradient = _normal_equations(network, columns, examples)
        scales = np.diag(hessian).copy()
        for span in columns.values():
            scales[span] += 0.1 * scales[span].mean() + 1e-12
        for _ in range(_TRIES):
            step = np.linalg.solve(hessian + np.diag(damping * scales), gradient)
            if (found := error(updated := _updated(network, columns, step))) < best:
                network, best, damping = updated, found, damping / _DAMPING_STEP
                break
            damping *= _DAMPING_STEP
    return network
