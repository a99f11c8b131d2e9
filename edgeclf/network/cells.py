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
    write, keep, candidate, show = ops.split(gates, 4, layer.units)
    write, keep, show = (activate(ops, layer.gate_activation, gate) for gate in (write, keep, show))
    written = ops.binary("mul", write, activate(ops, layer.activation, candidate))
    memory = ops.binary("add", ops.binary("mul", keep, state[1]), written)
    return [ops.binary("mul", show, activate(ops, layer.activation, memory)), memory]


def _gru(ops: Ops[T], layer: Recurrent, projected: T, output: T) -> T:
    units = layer.units
    reset_after = layer.recurrent_bias is not None
    kernel = layer.recurrent if reset_after else layer.recurrent.columns(slice(2 * units))
    from_input = ops.split(projected, 3, units)
    from_state = ops.split(ops.affine(output, kernel, layer.recurrent_bias), 3 if reset_after else 2, units)
    keep, reset = (
        activate(ops, layer.gate_activation, ops.binary("add", from_input[gate], from_state[gate]))
        for gate in (0, 1)
    )
    if reset_after:
        recalled = ops.binary("mul", reset, from_state[2])
    else:
        kernel = layer.recurrent.columns(slice(2 * units, None))
        recalled = ops.affine(ops.binary("mul", reset, output), kernel, None)
    candidate = activate(ops, layer.activation, ops.binary("add", from_input[2], recalled))
    return ops.binary("add", candidate, ops.binary("mul", keep, ops.binary("sub", output, candidate)))
