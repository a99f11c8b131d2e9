"""Global pooling and Flatten + Dense in C: a loop over small blocks, so that no whole sequence is stored."""

from typing import Any

from edgeclf.network import Network, bags, layers
from edgeclf.network.activations import activate
from edgeclf.network.layers import Block
from edgeclf.network.lowering import Lowering, block_contribution
from edgeclf.network.ops import Binary, LazySequence
from edgeclf.writers.c.ops import COps
from edgeclf.writers.c.products import Product
from edgeclf.writers.c.program import padded
from edgeclf.writers.c.tensors import Tensor, allocate_like, assign, consecutive_rows, filled, outside_loop

_TILE_ROWS, _MAX_BLOCKS, _BLOCK_PER_OVERLAP = 4, 128, 3


def block_steps(network: Network, layer: layers.Aggregation, steps: LazySequence[Any]) -> int:
    """Return the time steps per block. Small blocks need little memory, and skip padding more closely."""
    overlap = steps.overlap
    if steps.convolutions > 1:  # each block computes the earlier convolutions again on its overlap
        overlap *= _BLOCK_PER_OVERLAP
    return min(padded(max(overlap, steps.count // _MAX_BLOCKS, 1), _TILE_ROWS), steps.count)


class StreamingLowering(Lowering[Tensor]):
    """Starts each aggregation after the blocks of padding, from their stored total."""

    ops: COps

    def weighted_sum(self, rows: layers.Embedding) -> Tensor:
        """The loops skip each padding id, so they need no branch per prefix."""
        return bags.weighted_sum(rows, self.network.length, self.ops, self.ids)

    def aggregate(self, layer: layers.Aggregation, x: LazySequence[Tensor]) -> Tensor:
        ops, program, is_post = self.ops, self.ops.program, self.network.padding == "post"
        kind: Binary = "max" if isinstance(layer, layers.GlobalPool) and layer.kind == "max" else "add"
        source, size = outside_loop(program, x.source), layer.blocks[0].count
        even = [block for block in layer.blocks if block.count == size]
        stored = layer.padding_states
        assert stored
        skipped = filled("0", None, is_integer=True)
        if stored.entries.any():
            skipped = ops.gather(stored.entries, self.padding_length(at_end=is_post))
        start = ops.gather(stored.states[0], skipped)
        assign(program, (total := allocate_like(program, start), start))

        def add(blocks: list[Block], first: str, choice: str) -> None:
            window = consecutive_rows(program, source, f"({first}) * {x.stride}", x.span(blocks[0].count))
            if isinstance(layer, layers.FlatDense) and layer.kernel:
                rows = layer.kernel.shape[0] // x.count
                kernels = [
                    layer.kernel.rows(slice(each.first * rows, (each.first + each.count) * rows))
                    for each in blocks
                ]
                part = Product(program, ops.flatten(x.compute(ops, window)), kernels, None, choice).tensor()
            else:
                part = block_contribution(layer, x, blocks[0], ops, window)
            assign(program, (total, ops.binary(kind, total, part)))

        index = program.name("block")
        with program.block(f"for (int32_t {index} = {skipped.read('0')}; {index} < {len(even)}; {index}++)"):
            add(even, f"{x.count - size} - {index} * {size}" if is_post else f"{index} * {size}", index)
        for rest in layer.blocks[len(even) :]:
            with program.block(""):
                add([rest], str(rest.first), "0")
        return activate(ops, layer.activation, total) if isinstance(layer, layers.FlatDense) else total
