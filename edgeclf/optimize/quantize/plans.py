"""A plan gives each matrix of a network its encoding, and `quantize` applies it."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.weight import Matrix, Weight
from edgeclf.optimize.quantize.calibration import Calibration
from edgeclf.optimize.quantize.rounding import WeightEncoding, encode

Plan: TypeAlias = dict[Matrix, WeightEncoding]

# int8 arithmetic has to quantize its input at every call. docs/internals.md has the measurements.
LARGE_MATRIX = 16_384  # weights: from here on, that costs less than int8 saves
MANY_STEPS = 48  # of a recurrent layer: from here on, the cost of starting its loop no longer matters


def quantize(network: Network, plan: Plan, calibration: Calibration) -> Network:
    for layer in network.layers:
        table = isinstance(layer, layers.Embedding)
        encoded: dict[str, Any] = {
            field: encode(
                weight.values, plan[layer.name, field], table=table, gram=calibration.get((layer.name, field))
            )
            for field, weight in layer.weights().items()
        }
        network = network.swap(layer, replace(layer, **encoded))
    return network


def int8_percentages(network: Network) -> tuple[float, float]:
    """Return the percentages of the weights that are stored in int8, and of the products done in it."""
    weights = [(weight, network.uses(layer) * weight.stored.size) for layer, _, weight in network.weights()]
    stored = sum(weight.stored.size for weight, _ in weights if weight.scale is not None)
    integer = sum(products for weight, products in weights if weight.integer)
    size, work = sum(weight.stored.size for weight, _ in weights), sum(products for _, products in weights)
    return 100 * (stored / size), 100 * (integer / max(work, 1))


def uniform_plan(network: Network, encoding: WeightEncoding) -> Plan:
    return {(layer.name, field): encoding for layer, field, _ in network.weights()}


def full_integer_plan(network: Network, bits: int) -> Plan:
    """Embeddings and recurrent layers get one scale and 8 bits. The other matrices get `bits`."""
    plan = {}
    for layer, field, weight in network.weights():
        special = isinstance(layer, layers.Embedding | layers.Recurrent)
        one_scale = special or (not isinstance(layer, layers.Conv) and has_even_channels(weight))
        plan[layer.name, field] = WeightEncoding(8 if special else bits, one_scale, integer=True)
    return plan


def has_even_channels(weight: Weight, axis: int = 0) -> bool:
    """Whether one scale leaves the typical channel at least five of its eight bits."""
    peaks = np.abs(weight.values).max(axis=axis)
    return bool(np.median(peaks) * 8 >= peaks.max())


def more_exact_plans(plan: Plan) -> dict[str, Plan]:
    """For each layer, the plan with that layer one step more exact, as long as some int8 is left."""
    options = {}
    for layer in dict.fromkeys(name for (name, _), encoding in plan.items() if encoding.bits < 16):
        matrices = [matrix for matrix in plan if matrix[0] == layer]
        finest_int8 = all(plan[matrix] == WeightEncoding() for matrix in matrices)
        better = plan | dict.fromkeys(matrices, WeightEncoding(bits=16) if finest_int8 else WeightEncoding())
        if any(encoding.bits < 16 for encoding in better.values()):
            options[layer] = better
    return options
