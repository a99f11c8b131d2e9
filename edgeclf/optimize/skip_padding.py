"""An exact rewrite that replaces the work on padding with stored constants.

It runs last, after quantization, so that the constants match the weights in the file. Masked layers need no
stored constants; see network/masking.py.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Block
from edgeclf.network.lowering import Lowering, block_contribution
from edgeclf.network.ops import LazySequence, StepRange
from edgeclf.optimize.block_sizes import BlockSteps, branch_bounds, loop_block_steps
from edgeclf.runtime.arrays import Array

_SPACING = 8  # time steps between stored states
_MAX_STATES = 128
# `_receptive_fields` handles each of these.
_KNOWN_LAYERS = (
    *(layers.Embedding, layers.Pointwise, layers.Conv, layers.Pool, layers.Reverse, layers.Recurrent),
    *(layers.Merge, layers.GlobalPool, layers.FlatDense, layers.Flatten, layers.Bag),
)


class _ReceptiveField(NamedTuple):
    """For each time step, the first and last input position that it depends on.

    If all ids in that range are 0, the step has the same value as on an all-padding input.
    """

    first: Array
    last: Array

    def padding_needed(self, length: int, at_end: bool) -> Array:
        """Return, for n = 1, 2, ..., the padding length that makes n steps on the padded side constant."""
        return np.maximum.accumulate(length - self.first[::-1] if at_end else self.last + 1)


def skip_padding(network: Network, block_steps: BlockSteps = loop_block_steps) -> Network:
    """Return the network with the stored states and constant blocks that let it skip padding.

    `block_steps` chooses which aggregations loop over blocks of time steps, and the size of those blocks.
    """
    network.check_layers("skip_padding", _KNOWN_LAYERS)
    on_padding = Lowering[Any](network, NumpyOps(), np.zeros((1, network.length), np.int32))
    fields = _receptive_fields(network)
    # Go backward, because a layer that outputs a sequence can only skip the steps that its readers skip.
    for layer in reversed(network.layers):
        steps = on_padding.values[layer.inputs[0]]
        if not isinstance(steps, LazySequence) or network.weighted_rows(layer):
            continue
        needed = fields[layer.inputs[0]].padding_needed(network.length, network.padding == "post")
        if isinstance(layer, layers.Recurrent) and _can_skip(network, layer):
            states = _padding_states(network, layer, steps, needed)
            network = network.swap(layer, replace(layer, padding_states=states))
        elif isinstance(layer, layers.Aggregation) and not getattr(layer, "masked", False):
            if size := block_steps(on_padding.network, layer, steps):
                blocks = _blocks(network, layer, steps, needed, [*range(0, steps.count, size), steps.count])
                totals = _padding_totals(network, layer, blocks)
                network = network.swap(layer, replace(layer, blocks=blocks, padding_states=totals))
            elif isinstance(layer, layers.FlatDense):
                bounds = branch_bounds(on_padding.network, layer, steps.count)
                network = network.swap(
                    layer, replace(layer, blocks=_blocks(network, layer, steps, needed, bounds))
                )
    return network


def _receptive_fields(network: Network) -> dict[str, _ReceptiveField]:
    """Return the receptive field of every sequence in the network, by layer name."""
    positions = np.arange(network.length)
    fields = {layers.IDS: _ReceptiveField(positions, positions)}
    for layer in network.layers:
        if network.shapes[layer.name].steps is None:
            continue
        field = fields[layer.inputs[0]]
        match layer:
            case layers.Embedding() | layers.Pointwise():
                pass  # each step depends on the same ids as its input
            case layers.Window():
                count = len(field.first)
                starts = np.arange(layer.output_steps(count)) * layer.stride - layer.edges(count)[0]
                seen = np.clip(starts[:, None] + np.arange(layer.width), 0, count - 1)
                field = _ReceptiveField(field.first[seen].min(axis=1), field.last[seen].max(axis=1))
            case layers.Reverse():
                field = _ReceptiveField(field.first[::-1], field.last[::-1])
            case layers.Recurrent(masked=True, zero_masked=True):
                field = _ReceptiveField(positions, positions)
            case layers.Recurrent():
                seen_so_far = slice(None, None, -1 if layer.backward else 1)
                first = np.minimum.accumulate(field.first[seen_so_far])[seen_so_far]
                field = _ReceptiveField(first, np.maximum.accumulate(field.last[seen_so_far])[seen_so_far])
            case layers.Merge():
                firsts, lasts = zip(*(fields[name] for name in layer.inputs), strict=True)
                if layer.kind == "steps":
                    field = _ReceptiveField(np.concatenate(firsts), np.concatenate(lasts))
                else:
                    field = _ReceptiveField(np.min(firsts, axis=0), np.max(lasts, axis=0))
        fields[layer.name] = field
    return fields


def _can_skip(network: Network, layer: layers.Recurrent) -> bool:
    """Return whether the layer sees the padding first, and nothing needs its outputs on that padding."""
    padding_first = layer.backward == (network.padding == "post")
    readers_skip = all(
        isinstance(each, layers.Recurrent) and each.padding_states for each in network.readers(layer)
    )
    return padding_first and not layer.masked and (readers_skip or not layer.sequences)


def _padding_states(
    network: Network, layer: layers.Recurrent, steps: LazySequence[Any], needed: Array
) -> layers.PaddingStates | None:
    """Return the layer's states on padding at regular intervals, or None if no step can be skipped."""
    spacing = _SPACING * math.ceil(steps.count / (_SPACING * _MAX_STATES))
    padding_lengths = np.maximum(np.arange(network.length), network.ignored_ids)
    constant_steps = np.searchsorted(needed, padding_lengths, side="right")
    entries = (np.minimum(constant_steps, steps.count - 1) // spacing).astype(np.int32)
    if not entries.any():
        return None
    after_each_step = [state for _, state in NumpyOps().states(layer, steps, StepRange())]
    history = np.concatenate([np.zeros_like(after_each_step[:1]), after_each_step])[:, :, 0]
    stored = history[::spacing][: entries.max() + 1]
    return layers.PaddingStates(entries, spacing, tuple(stored.swapaxes(0, 1)))


def _blocks(
    network: Network, layer: layers.Aggregation, steps: LazySequence[Any], needed: Array, bounds: list[int]
) -> tuple[Block, ...]:
    """Split a layer's input at `bounds`, counted from the padded side, and store its results on padding."""
    blocks = []
    for near, far in pairwise(bounds):
        block = Block(steps.count - far if network.padding == "post" else near, far - near)
        if needed[far - 1] < network.length:
            window = steps.window(NumpyOps(), block.first, block.count)
            constant = block_contribution(layer, steps, block, NumpyOps(), window)[0]
            block = replace(block, min_padding=int(needed[far - 1]), constant=constant)
        blocks.append(block)
    return tuple(blocks)


def _padding_totals(
    network: Network, layer: layers.Aggregation, blocks: tuple[Block, ...]
) -> layers.PaddingStates:
    """Return, for each number of skipped blocks, what they and any bias add up to."""
    skippable = [block for block in blocks[:-1] if block.min_padding is not None]
    is_max = isinstance(layer, layers.GlobalPool) and layer.kind == "max"
    nothing = np.full(network.shapes[layer.name].channels, np.finfo(np.float32).min if is_max else 0)
    parts = np.array([nothing, *(block.constant for block in skippable)], np.float64)
    if isinstance(layer, layers.FlatDense):
        # The constant of the sequence's first block includes the bias, but a loop never adds it.
        parts[0] += layer.bias
        parts[[False, *(block.first == 0 for block in skippable)]] -= layer.bias
    totals = (np.maximum if is_max else np.add).accumulate(parts).astype(np.float32)
    needed = [block.min_padding or 0 for block in skippable]
    entries = np.searchsorted(needed, np.arange(network.length), side="right").astype(np.int32)
    return layers.PaddingStates(entries, blocks[0].count, (totals,))
