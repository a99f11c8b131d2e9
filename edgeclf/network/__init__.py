"""A format-independent model: its layers and shapes, their lowering to primitives, and a NumPy evaluator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from edgeclf.network.layers import IDS, Conv, Dense, Embedding, FlatDense, Layer, Recurrent, Shape
from edgeclf.network.weight import Weight


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in execution order, from int32 token ids `[batch, length]` to the last layer's output."""

    layers: tuple[Layer, ...]
    length: int
    padding: Literal["pre", "post"] = "pre"  # the side to optimize for; results are right for either
    # The fraction of a typical input that is padding. It decides where skipping the padding is worthwhile.
    padding_share: float = 0.5
    # Lossy, set by --slim: a recurrent layer that skips padding treats this many ids on that side as padding.
    ignored_ids: int = 0

    def __getitem__(self, name: str) -> Layer:
        return next(layer for layer in self.layers if layer.name == name)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """The shape of each layer's output, by the layer's name."""
        shapes = {IDS: Shape(self.length, 1)}
        for layer in self.layers:
            shapes[layer.name] = layer.output_shape(*(shapes[name] for name in layer.inputs))
        return shapes

    def check_layers(self, pass_name: str, known: tuple[type[Layer], ...]) -> None:
        """Reject any layer type that a pass does not know, since guessing could change the scores."""
        for layer in self.layers:
            if not isinstance(layer, known):
                raise NotImplementedError(f"{pass_name} does not know {type(layer).__name__} layers.")

    def readers(self, layer: Layer) -> list[Layer]:
        """Return the layers that have `layer` as an input."""
        return [reader for reader in self.layers if layer.name in reader.inputs]

    def feeds_recurrent(self, layer: Layer) -> bool:
        """Return whether a recurrent layer comes anywhere after `layer`."""
        return any(isinstance(each, Recurrent) or self.feeds_recurrent(each) for each in self.readers(layer))

    def weighted_rows(self, layer: Layer) -> Embedding | None:
        """Return the embedding that `layer` sums as a bag of words, unless each repeat simply counts once."""
        rows = next((each for each in self.layers if each.name == layer.inputs[0]), None)
        return rows if isinstance(rows, Embedding) and rows.is_weighted else None

    def weights(self) -> Iterator[tuple[Layer, str, Weight]]:
        """Yield each weight matrix with its layer and the name of the field that holds it."""
        for layer in self.layers:
            for field, weight in layer.weights().items():
                yield layer, field, weight

    def uses(self, layer: Layer) -> int:
        """Return how many times each of the layer's matrices is applied to a full-length text."""
        match layer:
            case Embedding():
                return 0
            case Recurrent():
                return self.shapes[layer.inputs[0]].steps or 1
            case Dense() | FlatDense() | Conv():
                return self.shapes[layer.name].steps or 1
        raise NotImplementedError(f"It is not known how {type(layer).__name__} layers use their weights.")

    def swap(self, old: Layer, *new: Layer) -> "Network":
        """Return a copy in which `old` is replaced by the `new` layers, or removed if there are none."""
        layers = [kept for layer in self.layers for kept in (new if layer.name == old.name else [layer])]
        return replace(self, layers=tuple(layers))
