"""Exact rewrites that merge layers to reduce the work per text."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.layers import Layer
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

# A bag of words stays a matrix product if it has fewer vocabulary entries per input position, or fewer
# weights, than these. That measures faster than summing embedding rows.
_VOCABULARY_PER_POSITION, _LARGE_BAG = 8, 1_000_000
# A convolution that is folded into the table multiplies nothing, which is worth a slightly larger file.
_GROWTH_FOR_CONVOLUTIONS = 1.25
_KNOWN_LAYERS = (
    *(layers.Embedding, layers.Bag, layers.Pointwise, layers.Conv, layers.Pool, layers.GlobalPool),
    *(layers.Flatten, layers.FlatDense, layers.Recurrent, layers.Merge, layers.Reverse),
)


def fold(network: Network, every_bag: bool = False) -> Network:
    """Apply each rewrite until it no longer matches.

    With `every_bag`, even a small bag of words becomes a sum of embedding rows.
    """
    network.check_layers("fold", _KNOWN_LAYERS)
    for rewrite in (_absorb_reader, partial(_sum_rows, always=every_bag), _fold_embedding, _add_zero_row):
        network = _exhaust(rewrite, network)
    return network


def sum_bag_rows(network: Network) -> Network:
    """Turn every bag of words into a sum of embedding rows. Quantized weights keep their encoding."""
    return _exhaust(partial(_sum_rows, always=True), network)


def _exhaust(rewrite: Callable[[Network, Layer], Network | None], network: Network) -> Network:
    while rewritten := next(filter(None, (rewrite(network, layer) for layer in network.layers)), None):
        network = rewritten
    return network


def _absorb_reader(network: Network, layer: Layer) -> Network | None:
    """Merge a layer with its only reader, if possible. The result is named after the one with the weights."""
    readers = network.readers(layer)
    if len(readers) != 1:
        return None
    merged: Layer
    match layer, readers[0]:
        case layers.Flatten(), layers.Dense() as dense:
            merged = replace(layers.FlatDense(**vars(dense)), inputs=layer.inputs)
        case layers.Scale() as scale, layers.Dense(kernel=Weight() as kernel) as dense:
            scaled = Weight(kernel.values * scale.factor[:, None])
            bias = dense.bias + scale.shift @ kernel.values
            merged = replace(dense, inputs=layer.inputs, kernel=scaled, bias=bias)
        case layers.Scale() as scale, layers.Scale() as second:
            shift = scale.shift * second.factor + second.shift
            merged = replace(second, inputs=layer.inputs, factor=scale.factor * second.factor, shift=shift)
        case layers.Embedding() as embedding, layers.Scale() as scale:
            merged = replace(embedding, table=Weight(embedding.table.values * scale.factor + scale.shift))
        case layers.Recurrent(), _:
            return None
        case layers.Linear(activation="linear") as linear, layers.Activation() as following:
            merged = replace(linear, activation=following.activation)
        case layers.Linear(activation="linear", kernel=Weight() as kernel) as linear, layers.Scale() as scale:
            bias = linear.bias * scale.factor + scale.shift
            merged = replace(linear, kernel=Weight(kernel.values * scale.factor), bias=bias)
        case _:
            return None
    network = network.swap(layer).swap(readers[0], merged)
    for reader in network.readers(readers[0]):
        inputs = tuple(merged.name if name == readers[0].name else name for name in reader.inputs)
        network = network.swap(reader, replace(reader, inputs=inputs))
    return network


def _sum_rows(network: Network, layer: Layer, always: bool) -> Network | None:
    """Replace a large, sparse bag of words and its Dense layer with a sum of embedding rows."""
    match layer, network.readers(layer):
        case layers.Bag() as bag, [layers.Dense(kernel=Weight() as kernel) as dense]:
            small = (
                bag.id_count < _VOCABULARY_PER_POSITION * network.length or kernel.stored.size < _LARGE_BAG
            )
            if small and not always and bag.idf is None:
                return None
        case _:
            return None
    table = Weight(np.pad(kernel.stored[1 - bag.first_id :], [(1, 0), (0, 0)]), kernel.scale)
    mean, total = bag.counting == "freq", f"{dense.name}/sum"
    counting = "count" if mean else bag.counting
    rows = layers.Embedding(name=f"{dense.name}/rows", inputs=layer.inputs, table=table, counting=counting)
    rows = replace(rows, idf=None if bag.idf is None else Weight(bag.idf), norm=bag.norm)
    pool = layers.GlobalPool(name=total, inputs=(rows.name,), kind="mean" if mean else "sum", masked=mean)
    return network.swap(layer, rows, pool).swap(dense, replace(dense, inputs=(total,), kernel=None))


def _next_linear(network: Network, reader: Layer) -> tuple[layers.Linear, Array] | None:
    """Return the linear layer that an embedding feeds through `reader`, and its per-token matrix."""
    if isinstance(reader, layers.GlobalPool) and reader.kind != "max" and len(network.readers(reader)) == 1:
        reader = network.readers(reader)[0]  # a sum over steps commutes with a matrix product
    if not isinstance(reader, layers.Dense | layers.Conv | layers.Recurrent) or reader.kernel is None:
        return None
    taps = reader.size if isinstance(reader, layers.Conv) else 1
    return reader, reader.kernel.side_by_side(taps).values


def _fold_embedding(network: Network, layer: Layer) -> Network | None:
    """Multiply an embedding table into the matrices that read it, if the table stays about as small."""
    if not isinstance(layer, layers.Embedding):
        return None
    readers = network.readers(layer)
    found = [pair for reader in readers if (pair := _next_linear(network, reader))]
    growth = _GROWTH_FOR_CONVOLUTIONS if all(isinstance(each, layers.Conv) for each in readers) else 1
    columns = sum(matrix.shape[1] for _, matrix in found)
    if len(found) < len(readers) or columns > growth * layer.table.shape[1]:
        return None
    tables = []
    for reader, (linear, matrix) in zip(readers, found, strict=True):
        name = layer.name if len(readers) == 1 else f"{layer.name}/{linear.name}"
        table, bias = layer.table.values @ matrix, linear.bias
        if isinstance(reader, layers.GlobalPool) and reader.kind == "mean" and not reader.masked:
            table, bias = table + bias, np.zeros_like(bias)
        tables.append(replace(layer, name=name, table=Weight(table)))
        network = network.swap(linear, replace(linear, kernel=None, bias=bias))
        network = network.swap(reader, replace(network[reader.name], inputs=(name,)))
    return network.swap(layer, *tables)


def _add_zero_row(network: Network, layer: Layer) -> Network | None:
    """Append a zero row to an embedding, so that a convolution can pad the ids and run on any slice."""
    if not isinstance(layer, layers.Embedding) or layer.zero_row is not None:
        return None
    if not any(isinstance(each, layers.Conv) and each.padding != "valid" for each in network.readers(layer)):
        return None
    table = Weight(np.pad(layer.table.values, [(0, 1), (0, 0)]))
    return network.swap(layer, replace(layer, table=table, zero_row=layer.table.shape[0]))
