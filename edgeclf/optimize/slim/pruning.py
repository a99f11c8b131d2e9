"""Prunes channels, and folds a least-squares estimate of them into the matrices that read them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.layers import IDS, Layer
from edgeclf.network.weight import Matrix, Weight
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.optimize.slim.channels import find_channels
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.fitting import InputStats, principal_components, rank_channels, reconstruction
from edgeclf.optimize.slim.gradients import Product, margin_gradients
from edgeclf.runtime.arrays import Array

# The number of channels kept, by group. The entry for IDS is the most token ids that a recurrent layer reads.
Widths = Mapping[str, int]


def skip_recurrent_padding(network: Network) -> Network:
    """Return the network with padding skipped only in recurrent layers, as blocks would split matrices."""
    pairs = zip(network.layers, skip_padding(network).layers, strict=True)
    chosen = tuple(new if isinstance(new, layers.Recurrent) else old for old, new in pairs)
    return replace(network, layers=chosen)


def _source(layer: Layer, field: str) -> str:
    """Return the name of the layer whose output is multiplied with the matrix in `field`."""
    return layer.name if field == "recurrent" else layer.inputs[0]


def _float32(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


def _weighted_moments(product: Product, matrix: Array, width: int) -> list[Array]:
    """Return the total weight, the first and second moments of the inputs, and that of their gradients.

    Each time step is weighted by how strongly the text's margin depends on it.
    """
    output_gradients = product.gradients.reshape(-1, product.gradients.shape[-1])
    gradients = (output_gradients @ matrix[:, product.columns].T).reshape(-1, width)
    weights = np.linalg.norm(gradients, axis=1)
    relevant = weights > 1e-4 * weights.mean()  # this also avoids slow arithmetic on denormal numbers
    roots = np.sqrt(weights[relevant, None])
    inputs, gradients = product.inputs.reshape(-1, width)[relevant] * roots, gradients[relevant] / roots
    return [roots.T @ roots, roots.T @ inputs, inputs.T @ inputs, gradients.T @ gradients]


class Pruner:
    """Collects statistics on an unfolded network once, then prunes it to any widths cheaply."""

    def __init__(self, network: Network, examples: Examples) -> None:
        self.network = network
        self.channels = find_channels(network)
        self.widths = {group: self.channels.widths[group] for group in self.channels.prunable}
        if any(getattr(layer, "padding_states", None) for layer in skip_recurrent_padding(network).layers):
            self.widths[IDS] = network.length
        self._examples = examples

    @cached_property
    def _input_stats(self) -> dict[Matrix, InputStats]:
        """The statistics of the inputs of each matrix that reads prunable channels."""
        network, groups, prunable = self.network, self.channels.groups, set(self.channels.prunable)
        sums: dict[Matrix, list[Any]] = {
            (layer.name, field): [0, 0, 0, 0]
            for layer, field, _ in network.weights()
            if prunable.intersection(groups[_source(layer, field)])
        }
        skipping = skip_recurrent_padding(network)
        for batch in self._examples.batches(network):
            for product in margin_gradients(skipping, batch)[1]:
                if product.matrix not in sums:
                    continue
                layer, field = network[product.matrix[0]], product.matrix[1]
                matrix, width = layer.weights()[field].values, self.channels.width(_source(layer, field))
                for index, moment in enumerate(_weighted_moments(product, matrix, width)):
                    sums[product.matrix][index] += moment.astype(np.float64)
        all_stats = {}
        for (name, field), (weight, first, second, metric) in sums.items():
            zeros = np.zeros([self.channels.width(_source(network[name], field))] * 2)
            mean = (zeros[0] + first / (weight + 1e-30)).ravel()
            covariance = second / (weight + 1e-30) - np.outer(mean, mean)
            all_stats[name, field] = InputStats(mean, covariance, zeros + metric)
        return all_stats

    @cached_property
    def _rankings(self) -> dict[str, Array]:
        """For each prunable group, a basis whose columns are ordered from most to least important."""
        channels = self.channels
        seen: dict[str, list[InputStats]] = {group: [] for group in channels.widths}
        for (name, field), stats in self._input_stats.items():
            stop = 0
            for group in channels.groups[_source(self.network[name], field)]:
                seen[group].append(stats.part(slice(stop, stop := stop + channels.widths[group])))
        return {
            group: (principal_components if group in channels.linear else rank_channels)(seen[group])
            for group in channels.prunable
        }

    def _basis(self, layer: str, widths: Widths) -> "Array | None":
        """Return the matrix that maps a layer's channels to those it keeps, or None if it keeps them all."""
        groups, full = self.channels.groups[layer], self.channels.widths
        if all(widths.get(group, full[group]) == full[group] for group in groups):
            return None
        rows, start = [], 0
        for group in groups:
            kept = widths.get(group, full[group])
            block = np.eye(kept) if kept == full[group] else self._rankings[group][:, :kept]
            start += full[group]
            rows.append(np.pad(block, [(start - full[group], self.channels.width(layer) - start), (0, 0)]))
        return np.hstack(rows)

    def prune(self, widths: Widths) -> Network:
        """Return the network pruned to `widths`. Groups that are not listed keep all their channels."""
        network = self.network
        pruned = tuple(self._prune_layer(layer, widths) for layer in network.layers)
        return replace(network, layers=pruned, ignored_ids=network.length - widths.get(IDS, network.length))

    def _prune_layer(self, layer: Layer, widths: Widths) -> Layer:
        basis = self._basis(layer.name, widths)

        def kept(values: Array) -> Array:
            """Prune the last axis, which holds the output channels once per gate."""
            if basis is None or values.size == 1:
                return _float32(values)
            return _float32((values.reshape(-1, len(basis)) @ basis).reshape(*values.shape[:-1], -1))

        arrays = {field: value for field, value in vars(layer).items() if isinstance(value, np.ndarray)}
        for field, weight in layer.weights().items():
            arrays[field], read = weight.values, self._basis(_source(layer, field), widths)
            if read is not None:
                matrix, offset = reconstruction(self._input_stats[layer.name, field], read)
                by_position = weight.values.reshape(-1, len(read), weight.shape[1])
                arrays[field] = (_float32(matrix) @ by_position).reshape(-1, weight.shape[1])
                bias = "recurrent_bias" if field == "recurrent" and "recurrent_bias" in arrays else "bias"
                arrays[bias] = arrays[bias] + offset @ by_position.sum(axis=0)
        changes: dict[str, Any] = {field: kept(values) for field, values in arrays.items()}
        changes |= {field: Weight(changes[field]) for field in layer.weights()}
        return replace(layer, **changes)
