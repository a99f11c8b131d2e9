"""Recurrent layers in TFLite: a WHILE over chunks of unrolled time steps, then one over the remainder.

Shapes stay static, so that the body runs on XNNPACK. To skip padding, each chunk computes its own inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.network import cells
from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import LazySequence, Ops, StepRange, int32
from edgeclf.writers.tflite.bidirectional import FusedDirections
from edgeclf.writers.tflite.graph import Graph, Tensor

_OpsFor = Callable[[Graph], Ops[Tensor]]

# XNNPACK packs a copy of the recurrent matrix for each unrolled step, and all copies must fit in the cache.
_CACHE_BYTES = 512 * 1024
# The fewest time steps for which each chunk size is worthwhile. LiteRT prepares a loop body again at each
# call, which costs two or three steps per unrolled step. Each size divides the spacing of the stored states.
_STEPS_FOR_CHUNK = {8: 256, 4: 48, 2: 32}
# Each chunk copies its loop's whole output sequence, so longer sequences are split into segments this long.
_SEGMENT = 640
# Costs in multiplications: of the largest projection that may include skipped padding, and of one lookup.
_SMALL_PROJECTION, _LOOKUP_COST = 250_000, 300
_MAX_PROJECTED = 128 * 1024  # values that are kept in memory while a loop runs


def _chunk(layer: Recurrent, count: int) -> int:
    """Return how many time steps to unroll in the body of the layer's loop."""
    if layer.padding_states:
        count -= int(layer.padding_states.entries.min()) * layer.padding_states.spacing
    size = layer.recurrent.stored.size * (1 if layer.recurrent.integer else 4)
    worthwhile = [chunk for chunk, steps in _STEPS_FOR_CHUNK.items() if count >= steps]
    return max((chunk for chunk in worthwhile if chunk * size <= _CACHE_BYTES), default=1)


def _projects_up_front(layer: Recurrent, steps: LazySequence[Tensor], run: StepRange[Tensor]) -> bool:
    """Return whether to project all the inputs before the loop, which saves operators in each iteration."""
    if steps.convolutions or isinstance(layer, FusedDirections):
        return False
    if not (run.skipped or run.lengths):
        return steps.count * len(layer.bias) <= _MAX_PROJECTED
    per_step = layer.kernel.stored.size if layer.kernel else len(layer.bias)
    return steps.count * (per_step + _LOOKUP_COST) <= _SMALL_PROJECTION


@dataclass(frozen=True)
class _Loop:
    """One WHILE loop over a segment of the time steps.

    It carries the position, the position's limit, the source, the state and any output sequence. Going
    forward, the position is the number of steps done. Going backward, it is the number of steps left.
    """

    ops_for: _OpsFor
    layer: Recurrent
    steps: LazySequence[Tensor]
    chunk: int
    segment: range  # the time steps that this loop may run

    def _limit(self, graph: Graph, length: Tensor | None) -> Tensor:
        """Return the first position at which a whole chunk no longer fits in the segment."""
        if self.layer.backward:
            return graph.ints([self.segment.start + self.chunk - 1])
        if length is None:
            return graph.ints([self.segment.stop - self.chunk + 1])
        ops = self.ops_for(graph)
        is_last = self.segment.stop == self.steps.count
        end = length if is_last else ops.binary("min", length, int32(self.segment.stop))
        return end if self.chunk == 1 else ops.binary("sub", end, int32(self.chunk - 1))

    def write(self, graph: Graph, length: Tensor | None, position: Tensor, *carried: Tensor) -> list[Tensor]:
        """Add the loop to `graph`, and return the position and the carried tensors after it."""
        inputs = [position, self._limit(graph, length), self.steps.source, *carried]
        position, _, _, *state = graph.loop(inputs, self._condition, self._body)
        return [position, *state]

    def _condition(self, graph: Graph, variables: list[Tensor]) -> Tensor:
        position, limit, *_ = variables
        return graph.less(limit, position) if self.layer.backward else graph.less(position, limit)

    def _body(self, graph: Graph, variables: list[Tensor]) -> list[Tensor]:
        position, limit, source, *carried = variables
        layer, steps, chunk, ops = self.layer, self.steps, self.chunk, self.ops_for(graph)
        following = ops.binary("add", position, int32(-chunk if layer.backward else chunk))
        first = following if layer.backward else position
        start = first if steps.stride == 1 else ops.binary("mul", first, int32(steps.stride))
        span = steps.span(chunk)
        # SLICE at a computed offset would make the shapes dynamic.
        index = start if span == 1 else ops.binary("add", start, np.arange(span, dtype=np.int32))
        if isinstance(layer, FusedDirections):
            # Also gather the mirrored positions. The limit is one chunk before the end of the text.
            last = ops.binary("sub", limit, position)
            mirrored = ops.binary("add", last, np.arange(chunk - 2, -2, -1, dtype=np.int32))
            pairs = ops.concat([graph.reshape(each, chunk, 1) for each in (index, mirrored)], 1)
            index = graph.reshape(pairs, 2 * chunk)
        x = steps.compute(ops, graph.gather(source, index, 1))
        projected = cells.project(ops, layer, graph.reshape(x, 1, chunk, x.shape[1] * x.shape[2] // chunk))
        inputs = graph.split(graph.reshape(projected, chunk, projected.shape[-1]), chunk, 0)

        order = slice(None, None, -1 if layer.backward else 1)
        state, outputs = carried[: layer.state_count], []
        for projected in inputs[order]:
            state = cells.step(ops, layer, projected, state)
            outputs.append(state[0])
        if layer.sequences:
            row = ops.binary("sub", first, int32(self.segment.start)) if self.segment.start else first
            place = ops.concat([row, graph.ints([0])], 0)
            update = [carried[-1], ops.concat(outputs[order], 0), place]
            state.append(graph.add("DYNAMIC_UPDATE_SLICE", update, [graph.like(carried[-1])]))
        return [following, limit, source, *state]


def recur(
    graph: Graph, ops_for: _OpsFor, layer: Recurrent, steps: LazySequence[Tensor], run: StepRange[Tensor]
) -> Tensor:
    """Write a recurrent layer, and return its last output or its output sequence."""
    ops = ops_for(graph)
    if _projects_up_front(layer, steps, run):
        steps = LazySequence(cells.project(ops, layer, steps.materialize(ops)), steps.count)
        layer = replace(layer, kernel=None, bias=np.zeros_like(layer.bias))
    if isinstance(layer, FusedDirections) and (steps.stride, steps.width) != (1, 1):
        steps = LazySequence(steps.materialize(ops), steps.count)
    state = list(run.state or [graph.constant(np.zeros((1, layer.units), np.float32))] * layer.state_count)
    if layer.backward:
        end = run.lengths or graph.ints([steps.count])
        position = end if run.skipped is None else ops.binary("sub", end, run.skipped)
    else:
        position = run.skipped or graph.ints([0])

    order = slice(None, None, -1 if layer.backward else 1)
    size = _SEGMENT if layer.sequences else steps.count
    largest, sequence = _chunk(layer, steps.count), []
    for done in range(0, steps.count, size):
        segment = range(steps.count)[order][done : done + size][order]
        if layer.sequences:
            shape, zero = (len(segment), layer.units), graph.constant(np.array(0, np.float32))
            state.append(graph.add("FILL", [graph.ints(shape), zero], [graph.tensor(shape)]))
        left_over = 1 if run.lengths else len(segment) % largest
        for chunk in sorted({largest, left_over} - {0}, reverse=True):
            if chunk <= len(segment):
                loop = _Loop(ops_for, layer, steps, chunk, segment)
                position, *state = loop.write(graph, run.lengths, position, *state)
        if layer.sequences:
            sequence.append(state.pop())
    if not layer.sequences:
        return state[0]
    return graph.reshape(ops.concat(sequence[order], 0), 1, steps.count, layer.units)
