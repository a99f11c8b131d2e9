"""A recurrent layer in C: a loop over chunks of time steps, each of which computes its own inputs."""

from dataclasses import replace

from edgeclf.network import cells
from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import LazySequence, Ops, StepRange
from edgeclf.writers.c.program import Program
from edgeclf.writers.c.tensors import (
    Tensor,
    address_of,
    allocate_like,
    assign,
    consecutive_rows,
    filled,
    in_memory,
    outside_loop,
    stored,
)

# A chunk loads each input weight once for all its steps. A tiny cell gains more without chunks: it mostly
# waits for its own latency, and the CPU fills that time with the next step's input. After a convolution,
# chunks always pay, because neighbouring steps share most of their work.
_CHUNK, _TINY_UNITS = 4, 16


def recur(
    ops: Ops[Tensor], program: Program, layer: Recurrent, steps: LazySequence[Tensor], run: StepRange[Tensor]
) -> Tensor:
    """Emit the layer's loop, and return its last output or its output sequence."""
    source, zeros = outside_loop(program, steps.source), filled("0", None, layer.units)
    state = [allocate_like(program, zeros) for _ in range(layer.state_count)]
    assign(program, *zip(state, run.state or [zeros] * layer.state_count, strict=True))
    row_bytes = f"{layer.units} * sizeof(float)"
    sequence = program.allocate(steps.count * layer.units) if layer.sequences else None
    if sequence:
        program.emit(f"memset({sequence}, 0, {steps.count} * {row_bytes});")

    # The layer runs the steps from `low` up to `high`, or back from there.
    skipped = run.skipped.read("0") if run.skipped else "0"
    length = run.lengths.read("0") if run.lengths else str(steps.count)
    low = program.integer("low", "0" if layer.backward else skipped)
    high = program.integer("high", f"{length} - {skipped}" if layer.backward else length)
    is_tiny = layer.units <= _TINY_UNITS and steps.width == 1
    chunk, step = 1 if is_tiny else min(_CHUNK, steps.count), program.name("step")
    if layer.backward:
        start, remaining, advance = f"{high} - 1", f"{step} >= {low}", f"{step}--"
        first_of_chunk = f"larger({step} - {chunk - 1}, 0)"
    else:
        start, remaining, advance = low, f"{step} < {high}", f"{step}++"
        first_of_chunk = f"smaller({step}, {steps.count - chunk})"  # the last chunk overlaps the one before

    def inputs_of(window: Tensor) -> Tensor:
        if steps.width == 1 or layer.kernel is None:
            return steps.compute(ops, window)
        inputs = allocate_like(program, filled("0", chunk, layer.kernel.shape[0]))
        with program.block(""):  # which frees the memory of the convolutions before the layer
            assign(program, (inputs, steps.compute(ops, window)))
        return inputs

    def take_step(projected: Tensor) -> None:
        assign(program, *zip(state, cells.step(ops, layer, projected, state), strict=True))
        if sequence:
            output = address_of(program, state[0])[0]
            program.emit(f"memcpy({sequence} + {step} * {layer.units}, {output}, {row_bytes});")

    with program.block(f"for (int32_t {step} = {start}; {remaining}; {advance if chunk == 1 else ''})"):
        first = step if chunk == 1 else program.integer("first", first_of_chunk)
        window = consecutive_rows(program, source, f"{first} * {steps.stride}", steps.span(chunk))
        projected = cells.project(ops, layer, inputs_of(window))
        if chunk == 1:
            take_step(replace(projected, steps=None))
        else:
            projected, in_chunk = (
                stored(program, projected),
                f"{step} >= {first} && {step} < {first} + {chunk}",
            )
            with program.block(f"for (; {remaining} && {in_chunk}; {advance})"):
                take_step(consecutive_rows(program, projected, f"{step} - {first}", None))
    return in_memory(program, sequence, steps.count, layer.units) if sequence else state[0]
