"""The walk over a Keras model's graph, which also follows its masks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edgeclf.importers.frameworks import keras
from edgeclf.importers.keras_layers import Call, convert
from edgeclf.network.layers import IDS, Embedding, GlobalPool, Layer, Reduction
from edgeclf.runtime.errors import EdgeclfError


@dataclass(frozen=True)
class _Value:
    name: str  # of the layer that makes it
    masked: bool = False


class Graph:
    def __init__(self, reductions: Mapping[str, Reduction]) -> None:
        self.layers: list[Layer] = []
        self.vectorizer: Any = None
        self.length: int | None = None
        self._reductions = reductions
        self._names: set[str] = set()

    def walk(self, model: Any, source: _Value) -> _Value:
        if len(getattr(model, "inputs", ())) != 1 or len(model.outputs) != 1:
            raise EdgeclfError(
                f"Model {model.name!r} must be Sequential or Functional, with one input and output."
            )
        values = {id(model.inputs[0]): source}

        def visit(tensor: Any) -> _Value:
            if id(tensor) not in values:
                operation, node_index, output_index = tensor._keras_history
                arguments = operation._inbound_nodes[node_index].arguments
                given = {key: value for key, value in arguments.kwargs.items() if not key.endswith("mask")}
                tensors = [each for each in keras.tree.flatten([arguments.args, given]) if _is_tensor(each)]
                inputs = [visit(each) for each in tensors]
                masked = all(each.masked for each in inputs) or _is_tensor(arguments.kwargs.get("mask"))
                names = tuple(each.name for each in inputs)
                call = Call(operation, self._unique(operation.name), names, tensors[0].shape, masked)
                if output_index or given.get("training"):
                    raise call.refuse(
                        "is used for its state" if output_index else "is called with training=True"
                    )
                values[id(tensor)] = self._add(call, tensor.shape)
            return values[id(tensor)]

        return visit(model.outputs[0])

    def _unique(self, name: str) -> str:
        """A layer may be called twice, and nested models may repeat names."""
        while name in self._names:
            name += "+"
        self._names.add(name)
        return name

    def _add(self, call: Call, output_shape: tuple[int | None, ...]) -> _Value:
        layer = call.layer
        if isinstance(layer, keras.Model):
            return self.walk(layer, _Value(call.inputs[0], call.masked))
        if isinstance(layer, keras.layers.TextVectorization):
            if self.vectorizer is not None or layer.get_config()["output_mode"] != "int":
                raise call.refuse("must be the model's only one, with output_mode='int'")
            self.vectorizer, self.length = layer, output_shape[1]
            return _Value(IDS)
        added: list[Layer]
        if isinstance(layer, keras.layers.Lambda):
            added = [GlobalPool(name=call.name, inputs=call.inputs, kind=self._reductions[layer.name])]
        else:
            added = convert(call)
        if added and isinstance(added[0], Embedding) != (IDS in call.inputs):
            raise call.refuse("does not fit: the ids must go into an Embedding, and only they")
        self.layers += added
        if isinstance(layer, keras.layers.Embedding):
            self.length = self.length or call.shape[1]
            masked = layer.mask_zero
        else:
            masked = call.masked and getattr(layer, "supports_masking", False) and len(output_shape) == 3
        return _Value(added[-1].name if added else call.inputs[0], masked)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, keras.KerasTensor)


def read_graph(model: Any, reductions: Mapping[str, Reduction]) -> Graph:
    """`reductions` says what each Lambda layer computes."""
    graph = Graph(reductions)
    graph.walk(model, _Value(IDS))
    if not graph.layers:
        raise EdgeclfError(f"Model {model.name!r} has no Embedding layer.")
    return graph
