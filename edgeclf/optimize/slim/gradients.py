"""Per-text gradients of the decision margin with respect to each matrix product."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.network import Network
from edgeclf.network.layers import Recurrent
from edgeclf.network.lowering import Lowering
from edgeclf.network.weight import Matrix
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.tape import Tape
from edgeclf.runtime.arrays import Array


@dataclass(frozen=True)
class Product:
    """The inputs and output gradients of all uses of a matrix, or of some of its columns.

    Both arrays have the shape `[texts, uses, channels]`.
    """

    matrix: Matrix
    columns: slice
    inputs: Array
    gradients: Array  # of the margin, with respect to the product's results


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, since scanning a long tape for cycles takes longer than the arithmetic."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def margin_gradients(network: Network, examples: Examples) -> tuple[Array, Iterator[Product]]:
    """Return each text's original margin minus its margin in the network, and the margin's gradients."""
    tape, ids = Tape(), examples.ids
    scores = Lowering[Any](network, tape, ids).output
    residuals, output_gradients = examples.task.margins(examples.scores, scores)
    gradients = tape.backward(scores, output_gradients)

    def by_use(arrays: list[Array]) -> Array:
        return np.concatenate([each.reshape(len(ids), -1, each.shape[-1]) for each in arrays], axis=1)

    def products() -> Iterator[Product]:
        for layer, field, weight in network.weights():
            stop = 0
            split = layer.recurrent_parts if isinstance(layer, Recurrent) and field == "recurrent" else None
            for part in split or [weight]:
                columns = slice(stop, stop := stop + part.shape[1])
                if uses := [(x, gradients[id(y)]) for x, y in tape.products[part] if id(y) in gradients]:
                    inputs, found = map(list, zip(*uses, strict=True))
                    yield Product((layer.name, field), columns, by_use(inputs), by_use(found))

    return residuals, products()
