"""Lowers layers to primitives. The NumPy evaluator and all writers share this code."""

from dataclasses import replace
from functools import partial
from typing import Generic

import numpy as np

from edgeclf.network import Network, bags, layers
from edgeclf.network.activations import activate
from edgeclf.network.layers import Block, Layer
from edgeclf.network.masking import Mask
from edgeclf.network.ops import Compute, LazySequence, Ops, SkippedSteps, StepRange, T

_LOWEST = np.array(np.finfo(np.float32).min, np.float32)
_ZERO = np.array(0, np.float32)


class Lowering(Generic[T]):
    """Applies a network to `ids` with the given primitives, and leaves the result in `output`.

    Sequences stay lazy for as long as possible, so that a later layer can skip the padding.
    """

    def __init__(self, network: Network, ops: Ops[T], ids: T, mask: Mask[T] | None = None) -> None:
        self.network = network
        self.ops = ops
        self.ids = ids
        self.mask = mask or Mask(ops, ids, network.length)
        self._padding_lengths: dict[bool, T] = {}
        self.values: dict[str, T | LazySequence[T]] = {layers.IDS: LazySequence(ids, network.length)}
        for layer in network.layers:
            value = self._lower(layer, self.values[layer.inputs[0]])
            shared = len(network.readers(layer)) > 1 and not isinstance(layer, layers.Embedding)
            if shared and isinstance(value, LazySequence):  # compute it once, not once per reader
                value = LazySequence(value.materialize(ops), value.count)
            self.values[layer.name] = value
        self.output = self.tensor(network.layers[-1].name)

    def tensor(self, name: str) -> T:
        """Return the output of the layer `name`, computing it if it is still lazy."""
        value = self.values[name]
        return value.materialize(self.ops) if isinstance(value, LazySequence) else value

    def padding_length(self, at_end: bool) -> T:
        """Return the number of zeros at one end of the ids, which is computed only once."""
        if at_end not in self._padding_lengths:
            self._padding_lengths[at_end] = self.ops.padding_length(self.ids, at_end)
        return self._padding_lengths[at_end]

    def _lower(self, layer: Layer, x: T | LazySequence[T]) -> T | LazySequence[T]:
        match layer, x:
            case layers.Merge(), _:
                return self._merge(layer)
            case layers.Bag(), LazySequence():
                return bags.bag_vector(self.ops, layer, self.ids)
            case layers.GlobalPool(), _ if rows := self.network.weighted_rows(layer):
                return self.weighted_sum(rows)
            case layers.Reverse(), LazySequence():
                return LazySequence(self.ops.slice(x.materialize(self.ops), -1, None, -1), x.count)
            case layers.Conv(), LazySequence():
                return self._conv(layer, x)
            case layers.Pool(), LazySequence():
                return self._pool(layer, x)
            case layers.Recurrent(), LazySequence():
                output = self._recur(layer, x)
                return LazySequence(output, x.count) if layer.sequences else output
            case layers.GlobalPool(masked=True), LazySequence():
                return self.mask.mean(x.materialize(self.ops))
            case layers.Aggregation(), LazySequence():
                return self.aggregate(layer, x)
            case layers.Flatten(), LazySequence():
                return self.ops.flatten(x.materialize(self.ops))
        compute = partial(_pointwise, layer)
        return _then(x, compute) if isinstance(x, LazySequence) else compute(self.ops, x)

    def _merge(self, layer: layers.Merge) -> T | LazySequence[T]:
        parts = [self.tensor(name) for name in layer.inputs]
        if layer.kind == "steps" or layer.kind == "channels":
            merged = self.ops.concat(parts, 1 if layer.kind == "steps" else -1)
        else:
            merged = self.ops.combine(layer.kind, parts)
        count = self.network.shapes[layer.name].steps
        return LazySequence(merged, count) if count else merged

    def weighted_sum(self, rows: layers.Embedding) -> T:
        return bags.weighted_sum_of_prefix(self.ops, rows, self.ids, self.network.length)

    def _padded(self, layer: layers.Window, x: LazySequence[T], value: np.ndarray) -> LazySequence[T]:
        """Add the layer's edge padding. After an embedding with a zero row, pad the ids to stay lazy."""
        before, after = layer.edges(x.count)
        if not before + after:
            return x
        producer = self.network[layer.inputs[0]]
        count = before + x.count + after
        if value == 0 and isinstance(producer, layers.Embedding) and producer.zero_row is not None:
            zero_row = np.array(producer.zero_row, np.int32)
            return replace(x, source=self.ops.pad(x.source, before, after, zero_row), count=count)
        return LazySequence(self.ops.pad(x.materialize(self.ops), before, after, value), count)

    def _conv(self, layer: layers.Conv, x: LazySequence[T]) -> LazySequence[T]:
        padded = self._padded(layer, x, _ZERO)
        producer = self.network[layer.inputs[0]]
        on_ids = isinstance(producer, layers.Embedding) and padded.compute is x.compute
        relu = layer.activation == "relu"

        def compute(ops: Ops[T], window: T) -> T:
            if on_ids and isinstance(producer, layers.Embedding):
                result = ops.lookup_conv(producer.table, window, layer.kernel, layer, relu)
            elif layer.kernel is None:
                result = ops.sum_taps(padded.compute(ops, window), layer, relu)
            else:
                result = ops.conv(padded.compute(ops, window), layer.kernel, layer, relu)
            return result if relu else activate(ops, layer.activation, result)

        return _slide(replace(padded, compute=compute, convolutions=padded.convolutions + 1), layer, x.count)

    def _pool(self, layer: layers.Pool, x: LazySequence[T]) -> LazySequence[T]:
        padded = self._padded(layer, x, _LOWEST if layer.kind == "max" else _ZERO)
        pooled = _slide(_then(padded, lambda ops, window: ops.pool(window, layer)), layer, x.count)
        if layer.kind == "max" or padded is x:
            return pooled
        # Keras excludes edge padding from an average.
        starts = np.arange(pooled.count) * layer.stride - layer.edges(x.count)[0]
        inside = np.minimum(starts + layer.size, x.count) - np.maximum(starts, 0)
        correction = (layer.size / inside).astype(np.float32)[:, None]
        return LazySequence(self.ops.binary("mul", pooled.materialize(self.ops), correction), pooled.count)

    def _recur(self, layer: layers.Recurrent, x: LazySequence[T]) -> T:
        if layer.masked:
            return self.mask.recur(layer, x)
        if layer.padding_states is None:
            return self.ops.recur(layer, x, StepRange())
        ops, stored = self.ops, layer.padding_states
        entry = ops.gather(stored.entries, ops.batch_min(self.padding_length(at_end=layer.backward)))
        skipped = ops.binary("mul", entry, np.array(stored.spacing, np.int32))
        return ops.recur(layer, x, StepRange(skipped, [ops.gather(table, entry) for table in stored.states]))

    def aggregate(self, layer: layers.Aggregation, x: LazySequence[T]) -> T:
        """Reduce the sequence to a vector, and skip the blocks of time steps that are all padding."""
        ops, is_post = self.ops, self.network.padding == "post"
        if isinstance(layer, layers.GlobalPool) and layer.padding_states:
            return self._pool_after_padding(layer, x, layer.padding_states)
        contributions = []
        for block in layer.blocks or [Block(0, x.count)]:
            compute = partial(block_contribution, layer, x, block)
            window = x.window(ops, block.first, block.count)
            if block.min_padding is None or block.constant is None:
                contributions.append(compute(ops, window))
            else:
                padding = self.padding_length(at_end=is_post)
                contributions.append(ops.if_less(padding, block.min_padding, window, compute, block.constant))
        total = ops.combine("add", contributions)
        return activate(ops, layer.activation, total) if isinstance(layer, layers.FlatDense) else total

    def _pool_after_padding(
        self, layer: layers.GlobalPool, x: LazySequence[T], stored: layers.PaddingStates
    ) -> T:
        ops, is_post = self.ops, self.network.padding == "post"
        padding = ops.batch_min(self.padding_length(at_end=is_post))
        skipped = SkippedSteps(ops.gather(stored.entries * stored.spacing, padding), stored.spacing, is_post)
        rest = ops.reduce_rest("max" if layer.kind == "max" else "sum", x, skipped)
        if layer.kind == "mean":
            rest = ops.binary("mul", rest, np.array(1 / x.count, np.float32))
        # A maximum over padding soon stops changing, so equal totals are stored once.
        totals, rows = np.unique(stored.states[0], axis=0, return_inverse=True)
        on_padding = ops.gather(totals, ops.gather(rows.ravel()[stored.entries].astype(np.int32), padding))
        return ops.binary("max" if layer.kind == "max" else "add", rest, on_padding)


def block_contribution(
    layer: layers.Aggregation, x: LazySequence[T], block: Block, ops: Ops[T], window: T
) -> T:
    """Return the contribution of one block of time steps to the layer's output."""
    part = x.compute(ops, window)
    if isinstance(layer, layers.GlobalPool):
        contribution = ops.reduce(layer.kind, part)
        if layer.kind == "mean" and block.count < x.count:
            return ops.binary("mul", contribution, np.array(block.count / x.count, np.float32))
        return contribution
    assert isinstance(layer, layers.FlatDense) and layer.kernel is not None
    channels = layer.kernel.shape[0] // x.count
    rows = slice(block.first * channels, (block.first + block.count) * channels)
    # Calibration and gradients look a matrix up by identity, so a whole one must not be copied.
    kernel = layer.kernel if block.count == x.count else layer.kernel.rows(rows)
    return ops.affine(ops.flatten(part), kernel, layer.bias if block.first == 0 else None)


def _pointwise(layer: Layer, ops: Ops[T], x: T) -> T:
    match layer:
        case layers.Embedding():
            return ops.lookup(layer.table, x)
        case layers.Scale():
            return ops.binary("add", ops.binary("mul", x, layer.factor), layer.shift)
        case layers.Normalize():
            centred = ops.binary("sub", x, ops.channel_mean(x))
            variance = ops.channel_mean(ops.binary("mul", centred, centred))
            deviation = ops.unary("sqrt", ops.binary("add", variance, np.array(layer.epsilon, np.float32)))
            return ops.binary("div", centred, deviation)
        case layers.LeakyReLU():
            negative = ops.binary("mul", ops.binary("min", x, _ZERO), layer.slope)
            return ops.binary("add", ops.unary("relu", x), negative)
        case layers.Activation():
            return activate(ops, layer.activation, x)
        case layers.Dense() if layer.kernel is None:
            result = ops.binary("add", x, layer.bias) if layer.bias.any() else x
            return activate(ops, layer.activation, result)
        case layers.Dense() if layer.kernel is not None:
            relu = layer.activation == "relu"
            result = ops.affine(x, layer.kernel, layer.bias, relu)
            return result if relu else activate(ops, layer.activation, result)
    raise NotImplementedError(f"Lowering does not know {type(layer).__name__} layers on this input.")


def _then(x: LazySequence[T], function: Compute[T]) -> LazySequence[T]:
    """Return the lazy sequence `x` with `function` applied to each computed window."""
    return replace(x, compute=lambda ops, window: function(ops, x.compute(ops, window)))


def _slide(x: LazySequence[T], layer: layers.Window, unpadded_count: int) -> LazySequence[T]:
    """Return `x` with the length, stride and receptive field that it has after the sliding `layer`."""
    count = layer.output_steps(unpadded_count)
    return replace(x, count=count, stride=x.stride * layer.stride, width=x.span(layer.width))
