"""Traversal of a Keras model's graph, which converts its layers and tracks their masks."""

from dataclasses import dataclass, replace
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.frameworks import framework_of, is_a, keras, tf
from edgeclf.importers.models.keras_layers import Call, Unsupported, convert
from edgeclf.network import layers
from edgeclf.network.layers import IDS, Embedding, Layer

_BAG_INPUT_LAYERS = ("Dense", "BatchNormalization", "LayerNormalization")
_MASK_OPERATIONS = ("Any", "LogicalOr", "Concatenate", "ConvertToTensor", "Cast", "Identity")
_COUNTS, _FEATURES = "<counts>", "<features>"


@dataclass(frozen=True)
class _Value:
    name: str  # the name of the layer that outputs this tensor
    masked: bool = False


class Graph:
    """The Network layers of a Keras model, collected in execution order."""

    def __init__(self, bag: Bag) -> None:
        self.layers: list[Layer] = []
        self.takes_bag = False
        self._bag = bag
        self._names: set[str] = set()

    def walk(self, model: Any, source: _Value) -> _Value:
        """Convert `model`, whose inputs are all `source`, and return its output."""
        if not is_a(model, "Model"):
            raise Unsupported("The SavedModel does not record its layers, or they need code to build.")
        if not has_graph(model) or len(model.outputs) != 1 or (len(model.inputs) > 1 and source.name != IDS):
            raise Unsupported(f"Model {model.name!r} is subclassed or has several inputs or outputs.")
        values = {id(each): source for each in model.inputs}
        # Where masked and unmasked sequences meet, Keras 2 keeps the mask and Keras 3 drops it.
        keeps_mask = all if framework_of(model) is keras else any

        def visit(tensor: Any) -> _Value:
            if id(tensor) not in values:
                operation, node_index, output_index = tensor._keras_history
                positional, named = arguments_of(operation._inbound_nodes[node_index])
                given = {key: value for key, value in named.items() if not key.endswith("mask")}
                tensors = [each for each in tf.nest.flatten([positional, given]) if is_tensor(each)]
                inputs = [visit(each) for each in tensors]
                masked = keeps_mask(each.masked for each in inputs) or is_tensor(named.get("mask"))
                names, shapes = tuple(each.name for each in inputs), tuple(map(self._shape, tensors))
                partly_masked = any(each.masked for each in inputs)
                call = Call(operation, self._unique(operation.name), names, shapes, masked, partly_masked)
                if output_index:
                    raise call.unsupported("is used for its state")
                if is_tensor(mask := named.get("mask")) and not _is_padding_mask(mask):
                    raise call.unsupported("is given a custom mask")
                values[id(tensor)] = self._add(call, self._shape(tensor))
            return values[id(tensor)]

        return visit(model.outputs[0])

    def _shape(self, tensor: Any) -> tuple[int | None, ...]:
        """Return a tensor's shape, without the extra axis that Keras 3 reports for a bag of words."""
        shape = tuple(tensor.shape)
        return (shape[0], shape[-1]) if self.takes_bag and len(shape) == 3 else shape

    def _unique(self, name: str) -> str:
        """Return an unused name, since a layer may be called twice and nested models may repeat names."""
        while name in self._names:
            name += "+"
        self._names.add(name)
        return name

    def _counts(self, columns: int) -> str:
        """Return the name of the layer that outputs the bag-of-words features, adding it on first use."""
        if not self.takes_bag:
            self.takes_bag, bag, factors = True, self._bag, self._bag.factors(columns)
            ids = {"id_count": columns + bag.first_id, "first_id": bag.first_id}
            self.layers += [
                layers.Bag(
                    name=_COUNTS,
                    inputs=(IDS,),
                    counting=bag.mode,
                    idf=bag.norm_factors(columns),
                    norm=bag.norm,
                    **ids,
                ),
                layers.Scale(name=_FEATURES, inputs=(_COUNTS,), factor=factors, shift=0 * factors),
            ]
        return _FEATURES

    def _add(self, call: Call, output_shape: tuple[int | None, ...]) -> _Value:
        layer = call.layer
        if is_a(layer, "Model"):
            if len(set(call.inputs)) > 1:
                raise call.unsupported("has several inputs")
            return self.walk(layer, _Value(call.inputs[0], call.masked))
        if is_a(layer, "TextVectorization") and IDS in call.inputs:
            return _Value(IDS)
        if call.kind in _BAG_INPUT_LAYERS and call.inputs == (IDS,):
            call = replace(call, inputs=(self._counts(call.shape[-1] or 0),))
        added = convert(call)
        if added and isinstance(added[0], Embedding) != (IDS in call.inputs):
            raise call.unsupported("breaks the rule that only an Embedding or Dense reads the model's input")
        self.layers += added
        if call.kind == "Embedding":
            masked = layer.mask_zero
        else:
            masked = call.masked and getattr(layer, "supports_masking", False) and len(output_shape) == 3
        return _Value(added[-1].name if added else call.inputs[0], masked)


def has_graph(model: Any) -> bool:
    return is_a(model, "Sequential", "Functional") and bool(getattr(model, "inputs", None))


def arguments_of(node: Any) -> tuple[Any, dict[str, Any]]:
    if hasattr(node, "arguments"):
        return node.arguments.args, node.arguments.kwargs
    return node.call_args, node.call_kwargs  # Keras 2


def is_tensor(value: Any) -> bool:
    return hasattr(value, "_keras_history")


def _is_padding_mask(mask: Any) -> bool:
    """Return whether a mask is `ids != 0`, or is built only from such masks."""
    operation, node_index, _ = mask._keras_history
    if not hasattr(operation, "_inbound_nodes") or is_a(operation, "Model"):
        return True  # the mask that a nested model computes for its output
    inputs = tf.nest.flatten(arguments_of(operation._inbound_nodes[node_index]))
    if type(operation).__name__ == "NotEqual":
        return isinstance(inputs[1], int) and inputs[1] == 0
    return not is_a(operation, "Layer") and type(operation).__name__ in _MASK_OPERATIONS


def read_graph(model: Any, bag: Bag) -> Graph:
    """Convert the model's layers, or raise Unsupported. `bag` applies only to a bag-of-words model."""
    graph = Graph(bag)
    graph.walk(model, _Value(IDS))
    return graph
