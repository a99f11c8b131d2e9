"""Quantization plans. A plan assigns an encoding to each weight matrix, and `quantize` applies it."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.weight import Matrix, Weight
from edgeclf.optimize.quantize.calibration import Calibration
from edgeclf.optimize.quantize.rounding import WeightEncoding, encode

Plan: TypeAlias = dict[Matrix, WeightEncoding]

# int8 arithmetic has to quantize its input at every call. docs/internals.md has the measurements.
LARGE_MATRIX = 16_384  # from this many weights on, int8 saves more than that costs
_NARROW_BAG = 4  # up to this many outputs, a scale for each word would outweigh its weights
MANY_STEPS = 48  # from this many time steps on, the cost of starting a recurrent loop is negligible


def quantize(network: Network, plan: Plan, calibration: Calibration) -> Network:
    """Return the network with each weight matrix encoded as the plan says."""
    for layer in network.layers:
        table = isinstance(layer, layers.Embedding)
        encoded: dict[str, Any] = {}
        for field, weight in layer.weights().items():
            matrix = (layer.name, field)
            encoded[field] = encode(weight.values, plan[matrix], table=table, gram=calibration.get(matrix))
        if isinstance(layer, layers.Embedding) and layer.idf:
            encoding = WeightEncoding(plan[layer.name, "table"].bits, one_scale=True)
            encoded["idf"] = encode(layer.idf.values, encoding, table=True)
        network = network.swap(layer, replace(layer, **encoded))
    return network


def int8_percentages(network: Network) -> tuple[float, float]:
    """Return the percentage of weights stored in int8, and the percentage of multiplications done in int8."""
    weights = [(weight, network.uses(layer) * weight.stored.size) for layer, _, weight in network.weights()]
    stored = sum(weight.stored.size for weight, _ in weights if weight.scale is not None)
    integer = sum(products for weight, products in weights if weight.integer)
    size, work = sum(weight.stored.size for weight, _ in weights), sum(products for _, products in weights)
    return 100 * (stored / size), 100 * (integer / max(work, 1))


def uniform_plan(network: Network, encoding: WeightEncoding) -> Plan:
    return {(layer.name, field): encoding for layer, field, _ in network.weights()}


def int8_storage_plan(network: Network) -> Plan:
    """Return the plan that each format starts from: int8 weights, and float arithmetic."""
    plan = uniform_plan(network, WeightEncoding())
    for layer in network.layers:
        if isinstance(layer, layers.Embedding) and layer.idf and layer.table.shape[1] <= _NARROW_BAG:
            plan[layer.name, "table"] = WeightEncoding(one_scale=True)
    return plan


def full_integer_plan(network: Network, bits: int) -> Plan:
    """Return the int8-full plan: 8 bits per tensor for embeddings and recurrent layers, else `bits`."""
    plan = {}
    for layer, field, weight in network.weights():
        special = isinstance(layer, layers.Embedding | layers.Recurrent)
        one_scale = special or (not isinstance(layer, layers.Conv) and has_even_channels(weight))
        plan[layer.name, field] = WeightEncoding(8 if special else bits, one_scale, integer=True)
    return plan


def has_even_channels(weight: Weight, axis: int = 0) -> bool:
    """Return whether a per-tensor scale leaves the median channel at least five of its eight bits."""
    peaks = np.abs(weight.values).max(axis=axis)
    return bool(np.median(peaks) * 8 >= peaks.max())


def more_exact_plans(plan: Plan) -> dict[str, Plan]:
    """Return, by layer name, the plan that raises that layer's precision by one level.

    The levels are per-channel int8 with float arithmetic, then float16. Plans without any int8 are left out.
    """
    options = {}
    for layer in dict.fromkeys(name for (name, _), encoding in plan.items() if encoding.bits < 16):
        matrices = [matrix for matrix in plan if matrix[0] == layer]
        finest_int8 = all(plan[matrix] == WeightEncoding() for matrix in matrices)
        better = plan | dict.fromkeys(matrices, WeightEncoding(bits=16) if finest_int8 else WeightEncoding())
        if any(encoding.bits < 16 for encoding in better.values()):
            options[layer] = better
    return options
