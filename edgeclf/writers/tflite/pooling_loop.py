"""Global pooling in TFLite without the padding: a WHILE over the blocks of time steps that hold text."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from edgeclf.network.ops import LazySequence, Ops, SkippedSteps
from edgeclf.writers.tflite.graph import Graph, Tensor


def reduce_rest(
    graph: Graph,
    ops_for: Callable[[Graph], Ops[Tensor]],
    kind: Literal["sum", "max"],
    steps: LazySequence[Tensor],
    skipped: SkippedSteps[Tensor],
) -> Tensor:
    """Reduce the block furthest from the padding, which is never skipped, and loop over the others."""
    ops, size = ops_for(graph), skipped.spacing
    looped = (steps.count - 1) // size * size
    window = steps.window(ops, 0 if skipped.at_end else looped, steps.count - looped)
    start = ops.reduce(kind, steps.compute(ops, window))
    offsets = np.arange(steps.span(size), dtype=np.int32)

    def condition(test: Graph, variables: list[Tensor]) -> Tensor:
        return test.less(variables[0], test.ints([looped]))

    def body(step: Graph, variables: list[Tensor]) -> list[Tensor]:
        done, source, total = variables
        ops = ops_for(step)
        shift = done if steps.stride == 1 else ops.binary("mul", done, step.ints([steps.stride]))
        if skipped.at_end:
            index = ops.binary("sub", step.constant(offsets + (steps.count - size) * steps.stride), shift)
        else:
            index = ops.binary("add", shift, offsets)
        block = ops.reduce(kind, steps.compute(ops, step.gather(source, index, 1)))
        total = ops.binary("max" if kind == "max" else "add", total, block)
        return [ops.binary("add", done, step.ints([size])), source, total]

    return graph.loop([skipped.count, steps.source, start], condition, body)[-1]
