"""One time step of an LSTM, GRU or SimpleRNN cell, built from primitives."""

from collections.abc import Sequence

from edgeclf.network.activations import activate
from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import Ops, T


def project(ops: Ops[T], layer: Recurrent, x: T) -> T:
    """Return the input projection. It does not depend on the state, so it can cover many steps at once."""
    if layer.kernel is None:
        return ops.binary("add", x, layer.bias) if layer.bias.any() else x
    return ops.affine(x, layer.kernel, layer.bias)


def step(ops: Ops[T], layer: Recurrent, projected: T, state: Sequence[T]) -> list[T]:
    """Run one time step and return the new state, whose first element is the output."""
    if layer.cell == "gru":
        return [_gru(ops, layer, projected, state[0])]
    gates = ops.binary("add", ops.affine(state[0], layer.recurrent, None), projected)
    if layer.cell == "rnn":
        return [activate(ops, layer.activation, gates)]
    # One activation over all four gates is faster than three small ones, though a quarter of it is unused.
    activated = activate(ops, layer.gate_activation, gates)
    input_gate, forget_gate, _, output_gate = ops.split(activated, 4, layer.units)
    candidate = ops.slice(gates, 2 * layer.units, 3 * layer.units, axis=-1)
    update = ops.binary("mul", input_gate, activate(ops, layer.activation, candidate))
    cell_state = ops.binary("add", ops.binary("mul", forget_gate, state[1]), update)
    return [ops.binary("mul", output_gate, activate(ops, layer.activation, cell_state)), cell_state]


def _gru(ops: Ops[T], layer: Recurrent, projected: T, output: T) -> T:
    units = layer.units
    if layer.recurrent_bias is not None:
        from_state = ops.affine(output, layer.recurrent, layer.recurrent_bias)
        gates = activate(ops, layer.gate_activation, ops.binary("add", projected, from_state))
        update_gate, reset_gate, _ = ops.split(gates, 3, units)
        from_reset_state = ops.binary("mul", reset_gate, ops.slice(from_state, 2 * units, None, axis=-1))
    else:
        for_gates, for_candidate = layer.recurrent_parts
        from_state = ops.affine(output, for_gates, None)
        gates = ops.binary("add", ops.slice(projected, 0, 2 * units, axis=-1), from_state)
        update_gate, reset_gate = ops.split(activate(ops, layer.gate_activation, gates), 2, units)
        from_reset_state = ops.affine(ops.binary("mul", reset_gate, output), for_candidate, None)
    candidate = ops.binary("add", ops.slice(projected, 2 * units, None, axis=-1), from_reset_state)
    candidate = activate(ops, layer.activation, candidate)
    return ops.binary("add", candidate, ops.binary("mul", update_gate, ops.binary("sub", output, candidate)))
