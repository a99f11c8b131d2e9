"""A recurrence in ONNX: the fused LSTM, GRU or RNN operator on a slice of the steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import Ops, Run, Steps
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.onnx_graph import CONTRIB_DOMAIN, Graph, Value

# ONNX's name for each activation, with its alpha and beta where it has them.
_ACTIVATIONS: dict[str, tuple[str, tuple[float, float] | None]] = {
    "sigmoid": ("Sigmoid", None),
    "tanh": ("Tanh", None),
    "relu": ("Relu", None),
    "softsign": ("Softsign", None),
    "linear": ("Affine", (1.0, 0.0)),
    "hard_sigmoid": ("HardSigmoid", (1 / 6, 0.5)),
}
# For each of ONNX's gates, its place in Keras's order.
_GATES = {"lstm": [0, 3, 1, 2], "gru": [0, 1, 2], "rnn": [0]}


def _int(value: int) -> Array:
    return np.array([value], np.int32)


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
    """`x` is `[steps, batch, channels]`. Gives `[steps, 1, batch, units]` or `[1, batch, units]`."""
    order = np.arange(len(layer.bias)).reshape(-1, layer.units)[_GATES[layer.cell]].ravel()
    recurrent_bias = np.zeros_like(layer.bias) if layer.recurrent_bias is None else layer.recurrent_bias
    bias = graph.constant(np.concatenate([layer.bias[order], recurrent_bias[order]])[None])
    # The operator insists on an input matrix, even where the embedding table has absorbed it.
    kernel = layer.kernel or Weight(np.eye(len(order), dtype=np.int8))
    matrices = [kernel.columns(order), layer.recurrent.columns(order)]
    result = graph.new_value(4 if layer.sequences else 3)
    outputs = [result] if layer.sequences else [None, result]
    if not layer.recurrent.integer:
        weights = [graph.unsqueeze(graph.real(matrix.transposed()), 0) for matrix in matrices]
        graph.add_many(
            layer.cell.upper(), [x, *weights, bias, lengths, *state], outputs, **_attributes(layer)
        )
        return result
    inputs = [x, *(graph.constant(matrix.stored[None]) for matrix in matrices), bias, lengths]
    inputs += [*state, None, None, None][:3]  # the two states, and no peepholes
    for matrix in matrices:
        assert matrix.scale is not None
        scale = matrix.scale[0] if matrix.scale.size == 1 else matrix.scale
        inputs += [graph.constant(scale), graph.constant(np.zeros(scale.shape, np.int8))]
    graph.add_many("DynamicQuantizeLSTM", inputs, outputs, domain=CONTRIB_DOMAIN, **_attributes(layer))
    return result


def recur(ops: Ops[Value], graph: Graph, layer: Recurrent, steps: Steps[Value], run: Run[Value]) -> Value:
    # The batch runs from step `first` up to step `end`; None stands for the sequence's own ends.
    first = end = None
    if run.lengths:
        end = ops.binary("max", graph.add("ReduceMax", run.lengths), _int(1))
    elif run.skipped:
        skipped = graph.add("ReduceMin", run.skipped)
        if layer.backward:
            end = graph.add("Sub", graph.constant(_int(steps.count)), skipped)
        else:
            first = skipped

    def position(step: Value, offset: int) -> Value:
        step = step if steps.stride == 1 else ops.binary("mul", step, _int(steps.stride))
        return ops.binary("add", step, _int(offset)) if offset else step

    start = position(first, 0) if first else graph.constant(_int(0))
    stop = position(end, steps.width - steps.stride) if end else graph.constant(_int(steps.span(steps.count)))
    window = replace(graph.add("Slice", steps.source, start, stop, graph.constant(_int(1))), steps=None)
    x = graph.add("Transpose", steps.compute(ops, window), perm=[1, 0, 2])
    result = _fused(graph, layer, x, run.lengths, [graph.unsqueeze(part, 0) for part in run.state or []])
    if not layer.sequences:
        return graph.squeeze(result, 0)

    sequence = graph.add("Transpose", graph.squeeze(result, 1), perm=[1, 0, 2])
    if first or end:
        missing = graph.cast(first or graph.add("Sub", graph.constant(_int(steps.count)), end), "int64")
        pads = graph.add(
            "Mul", missing, graph.ints(0, 1, 0, 0, 0, 0) if first else graph.ints(0, 0, 0, 0, 1, 0)
        )
        sequence = graph.add("Pad", sequence, pads)
    return replace(sequence, steps=steps.count)
