"""Recurrent layers in ONNX: the fused LSTM, GRU or RNN operator on a slice of the steps, or else a Scan."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.network import cells
from edgeclf.network.activations import KERAS2_HARD_SIGMOID
from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import LazySequence, Ops, StepRange, int32
from edgeclf.network.weight import Weight
from edgeclf.writers.onnx.graph import CONTRIB_DOMAIN, Graph, Value, float_info

_OpsFor = Callable[[Graph], Ops[Value]]

# ONNX's name for each activation, with its alpha and beta where it has them.
_ACTIVATIONS: dict[str, tuple[str, tuple[float, float] | None]] = {
    "sigmoid": ("Sigmoid", None),
    "tanh": ("Tanh", None),
    "relu": ("Relu", None),
    "softsign": ("Softsign", None),
    "linear": ("Affine", (1.0, 0.0)),
    "hard_sigmoid": ("HardSigmoid", (1 / 6, 0.5)),
    KERAS2_HARD_SIGMOID: ("HardSigmoid", (0.2, 0.5)),
}
# For each gate in ONNX's order, its index in Keras's order.
_GATES = {"lstm": [0, 3, 1, 2], "gru": [0, 1, 2], "rnn": [0]}


def has_operator(layer: Recurrent) -> bool:
    """Return whether ONNX's fused recurrent operators support the layer's activations."""
    return layer.activation in _ACTIVATIONS and layer.gate_activation in _ACTIVATIONS


def _attributes(layer: Recurrent) -> dict[str, Any]:
    used = [layer.gate_activation, layer.activation, layer.activation]
    used = {"lstm": used, "gru": used[:2], "rnn": used[2:]}[layer.cell]
    attributes: dict[str, Any] = {
        "hidden_size": layer.units,
        "direction": "reverse" if layer.backward else "forward",
        "activations": [_ACTIVATIONS[name][0] for name in used],
    }
    if parameters := [pair for name in used if (pair := _ACTIVATIONS[name][1])]:
        attributes["activation_alpha"], attributes["activation_beta"] = zip(*parameters, strict=True)
    if layer.recurrent_bias is not None:
        attributes["linear_before_reset"] = 1
    return attributes


def _fused(graph: Graph, layer: Recurrent, x: Value, lengths: Value | None, state: list[Value]) -> Value:
    """Run the fused operator on time-major `x`. Return `[steps, batch, units]` or `[batch, units]`."""
    state = [graph.unsqueeze(part, 0) for part in state]
    order = np.arange(len(layer.bias)).reshape(-1, layer.units)[_GATES[layer.cell]].ravel()
    recurrent_bias = np.zeros_like(layer.bias) if layer.recurrent_bias is None else layer.recurrent_bias
    bias = graph.constant(np.concatenate([layer.bias[order], recurrent_bias[order]])[None])
    # The operator requires an input matrix, so use the identity if it was folded into the embedding table.
    kernel = layer.kernel or Weight(np.eye(len(order), dtype=np.int8))
    matrices = [kernel.columns(order), layer.recurrent.columns(order)]
    result = graph.new_value(4 if layer.sequences else 3)
    outputs = [result] if layer.sequences else [None, result]
    if not layer.recurrent.integer:
        weights = [graph.unsqueeze(graph.dequantize(matrix.transposed()), 0) for matrix in matrices]
        inputs = [x, *weights, bias, lengths, *state]
        graph.add_many(layer.cell.upper(), inputs, outputs, **_attributes(layer))
        return graph.squeeze(result, int(layer.sequences))
    inputs = [x, *(graph.constant(matrix.stored[None]) for matrix in matrices), bias, lengths]
    inputs += [*state, None, None, None][:3]  # the two states, and no peepholes
    for matrix in matrices:
        assert matrix.scale is not None
        scale = matrix.scale[0] if matrix.scale.size == 1 else matrix.scale
        inputs += [graph.constant(scale), graph.constant(np.zeros(scale.shape, np.int8))]
    graph.add_many("DynamicQuantizeLSTM", inputs, outputs, domain=CONTRIB_DOMAIN, **_attributes(layer))
    return graph.squeeze(result, int(layer.sequences))


def _scanned(
    graph: Graph, ops_for: _OpsFor, layer: Recurrent, x: Value, lengths: Value | None, state: list[Value]
) -> Value:
    """Compute the same as `_fused` with a Scan over the time steps, for any activation."""
    ops, body = ops_for(graph), Graph(graph)
    zeros = graph.zeros(x, layer.units, axis=1)
    scanned, before = [cells.project(ops, layer, x)], [body.new_value(2) for _ in range(layer.state_count)]
    step_inputs = [body.new_value(2)]
    after = cells.step(ops_for(body), layer, step_inputs[0], before)
    if lengths:
        count = graph.squeeze(graph.add("Shape", x, rank=1, end=1), 0)
        zero, one = (graph.constant(np.array(number, np.int64)) for number in (0, 1))
        scanned.append(graph.cast(graph.add("Range", zero, count, one, rank=1), "float32"))
        step_inputs.append(body.new_value(0))
        real = body.add("Less", step_inputs[1], ops.expand_to_float(lengths))
        after = [body.add("Where", real, new, old) for new, old in zip(after, before, strict=True)]
    emitted = [body.add("Identity", after[0])] * layer.sequences
    results = [graph.new_value(2) for _ in after] + [graph.new_value(3) for _ in emitted]
    graph.add_many(
        "Scan",
        [*(state or [zeros] * layer.state_count), *scanned],
        results,
        body=body.to_proto(list(map(float_info, before + step_inputs)), *map(float_info, after + emitted)),
        num_scan_inputs=len(scanned),
        scan_input_directions=[int(layer.backward)] * len(scanned),
        scan_output_directions=[int(layer.backward)] if emitted else None,
    )
    return results[-1 if layer.sequences else 0]


def recur(
    graph: Graph, ops_for: _OpsFor, layer: Recurrent, steps: LazySequence[Value], run: StepRange[Value]
) -> Value:
    """Write a recurrent layer that runs only the time steps needed by at least one row of the batch."""
    ops = ops_for(graph)
    # The batch runs from step `first` up to step `end`. None means the start or end of the sequence.
    first = end = None
    if run.lengths:
        end = ops.binary("max", graph.add("ReduceMax", run.lengths), int32(1))
    elif run.skipped:
        skipped = graph.add("ReduceMin", run.skipped)
        if layer.backward:
            end = graph.add("Sub", graph.constant(int32(steps.count)), skipped)
        else:
            first = skipped

    def position(step: Value, offset: int) -> Value:
        step = step if steps.stride == 1 else ops.binary("mul", step, int32(steps.stride))
        return ops.binary("add", step, int32(offset)) if offset else step

    start = position(first, 0) if first else graph.constant(int32(0))
    stop = (
        position(end, steps.width - steps.stride) if end else graph.constant(int32(steps.span(steps.count)))
    )
    window = replace(graph.add("Slice", steps.source, start, stop, graph.constant(int32(1))), steps=None)
    x = graph.add("Transpose", steps.compute(ops, window), perm=[1, 0, 2])
    inputs = (layer, x, run.lengths, list(run.state or []))
    result = _fused(graph, *inputs) if has_operator(layer) else _scanned(graph, ops_for, *inputs)
    if not layer.sequences:
        return result

    sequence = graph.add("Transpose", result, perm=[1, 0, 2])
    if first or end:
        missing = graph.cast(first or graph.add("Sub", graph.constant(int32(steps.count)), end), "int64")
        side = graph.ints(0, 1, 0, 0, 0, 0) if first else graph.ints(0, 0, 0, 0, 1, 0)
        sequence = graph.add("Pad", sequence, graph.add("Mul", missing, side))
    return replace(sequence, steps=steps.count)
