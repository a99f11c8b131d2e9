"""One step of each recurrent cell, from primitives."""

from collections.abc import Sequence

from edgeclf.network.activations import activate
from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import Ops, T


def project(ops: Ops[T], layer: Recurrent, x: T) -> T:
    """The input's share of the gates. It does not depend on the state, so many steps go at once."""
    return (
        ops.binary("add", x, layer.bias) if layer.kernel is None else ops.affine(x, layer.kernel, layer.bias)
    )


def step(ops: Ops[T], layer: Recurrent, projected: T, state: Sequence[T]) -> list[T]:
    """The next state. Its first part is the output."""
    if layer.cell == "gru":
        return [_gru(ops, layer, projected, state[0])]
    gates = ops.binary("add", ops.affine(state[0], layer.recurrent, None), projected)
    if layer.cell == "rnn":
        return [activate(ops, layer.activation, gates)]
    # One operator over all the gates costs less than one for each, though a quarter of its result is unused.
    write, keep, _, show = ops.split(activate(ops, layer.gate_activation, gates), 4, layer.units)
    candidate = ops.slice(gates, 2 * layer.units, 3 * layer.units, axis=-1)
    written = ops.binary("mul", write, activate(ops, layer.activation, candidate))
    memory = ops.binary("add", ops.binary("mul", keep, state[1]), written)
    return [ops.binary("mul", show, activate(ops, layer.activation, memory)), memory]


def _gru(ops: Ops[T], layer: Recurrent, projected: T, output: T) -> T:
    units = layer.units
    if layer.recurrent_bias is not None:
        from_state = ops.affine(output, layer.recurrent, layer.recurrent_bias)
        gates = activate(ops, layer.gate_activation, ops.binary("add", projected, from_state))
        keep, reset, _ = ops.split(gates, 3, units)
        recalled = ops.binary("mul", reset, ops.slice(from_state, 2 * units, None, axis=-1))
    else:
        for_gates, for_candidate = layer.recurrent_parts
        from_state = ops.affine(output, for_gates, None)
        gates = ops.binary("add", ops.slice(projected, 0, 2 * units, axis=-1), from_state)
        keep, reset = ops.split(activate(ops, layer.gate_activation, gates), 2, units)
        recalled = ops.affine(ops.binary("mul", reset, output), for_candidate, None)
    candidate = ops.binary("add", ops.slice(projected, 2 * units, None, axis=-1), recalled)
    candidate = activate(ops, layer.activation, candidate)
    return ops.binary("add", candidate, ops.binary("mul", keep, ops.binary("sub", output, candidate)))
