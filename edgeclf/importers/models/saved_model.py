"""SavedModel folders. Layers and weights are read as data, and the stored graph is only a fallback."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import is_a, keras2, layers_of, tf
from edgeclf.importers.models.description import Config, ModelDescription, parse_config, parse_loss
from edgeclf.importers.models.source import checkpoint_prefix
from edgeclf.importers.models.vetting import NeedsCode, has_side_effects
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, reported_as
from edgeclf.support.limits import MAX_MODEL_BYTES, check_unpacked_size

_LOOKUP_LAYERS = {"_lookup_layer", "_index_lookup_layer"}  # TextVectorization's sublayer, by version


def _meta_graph(folder: Path) -> Any:
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    return SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]


class _Checkpoint:
    """The variables of a SavedModel or a checkpoint, arranged as a tree of numbered nodes."""

    def __init__(self, path: Path) -> None:
        from tensorflow.core.protobuf.trackable_object_graph_pb2 import TrackableObjectGraph

        self.reader = tf.train.load_checkpoint(
            checkpoint_prefix(path) or str(path / "variables" / "variables")
        )
        serialized = self.reader.get_tensor("_CHECKPOINTABLE_OBJECT_GRAPH")
        self._nodes = TrackableObjectGraph.FromString(serialized).nodes

    def children(self, node: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._nodes[node].children}

    def value(self, node: int) -> Array:
        return np.asarray(self.reader.get_tensor(self._nodes[node].attributes[0].checkpoint_key))

    def idf(self) -> list[float] | None:
        for node in range(len(self._nodes)):
            for name, child in self.children(node).items():
                if name.endswith("idf_weights"):
                    return list(self.value(child).tolist())
        return None

    def restore(self, owner: Any, node: int, done: set[int]) -> None:
        """Copy the variables below `node` into `owner`, and add each visited object's id to `done`.

        Keras's load_weights would fail, because only some versions count a TextVectorization as a layer with
        weights.
        """
        if id(owner) in done:
            return
        done.add(id(owner))
        if isinstance(owner, tf.Variable):
            owner.assign(tf.cast(self.value(node), owner.dtype))
            return
        saved, live = self.children(node), owner._trackable_children()
        if is_a(owner, "Functional"):
            layers = [each for each in owner.layers if each.weights and not is_a(each, "TextVectorization")]
            nodes = [child for name, child in saved.items() if name.startswith("layer_with_weights-")]
            nodes = [child for child in nodes if not _LOOKUP_LAYERS & set(self.children(child))]
            pairs = list(zip(layers, nodes, strict=True))
        else:
            pairs = [(live[name], child) for name, child in saved.items() if name in live]
        for part, child in pairs:
            self.restore(part, child, done)


def read_saved_model(folder: Path) -> ModelDescription:
    files = [folder / "saved_model.pb", *folder.glob("variables/*")]
    check_unpacked_size(folder, sum(file.stat().st_size for file in files), MAX_MODEL_BYTES)
    with reported_as(f"{folder} is a damaged or incomplete SavedModel", COPY_AGAIN):
        graph = _meta_graph(folder)
        if not graph.object_graph_def.nodes:
            raise EdgeclfError(f"{folder} is a TensorFlow 1 graph, not a Keras model. Save the model as .h5.")
        metadata, checkpoint = _metadata(folder, graph), _Checkpoint(folder)
        loss = parse_loss((metadata.get("training_config") or {}).get("loss"))
        config = {key: metadata[key] for key in ("class_name", "config") if "config" in metadata}
        saved_by = metadata.get("keras_version", "2" if metadata else "3")
        vocabulary = _vocabulary(graph, checkpoint)
        return ModelDescription(folder, config, saved_by, folder, loss, vocabulary, checkpoint.idf())


def _metadata(folder: Path, graph: Any) -> Config:
    """Return Keras's description of the model. Before TensorFlow 2.5, it was stored inside the graph."""
    file = folder / "keras_metadata.pb"
    if not file.exists():
        return parse_config(graph.object_graph_def.nodes[0].user_object.metadata or "{}")
    keras2()
    from tf_keras.protobuf.saved_metadata_pb2 import SavedMetadata

    nodes = SavedMetadata.FromString(file.read_bytes()).nodes
    return parse_config(next((node.metadata for node in nodes if node.node_path == "root"), "{}"))


def _tables(graph: Any, checkpoint: _Checkpoint) -> Iterator[tuple[Array, Array]]:
    """Yield each lookup table's keys and values, from the checkpoint or (TensorFlow 2.6+) the graph."""
    reader = checkpoint.reader
    for key in reader.get_variable_to_shape_map():
        if key.endswith("/_table/.ATTRIBUTES/table-keys"):
            yield reader.get_tensor(key), reader.get_tensor(key.replace("-keys", "-values"))
    nodes = {node.name: node for node in graph.graph_def.node}
    for node in nodes.values():
        inputs = [nodes[name] for name in node.input if name in nodes]
        if [each.op for each in inputs] == ["HashTableV2", "Const", "Const"]:
            keys, values = (tf.make_ndarray(each.attr["value"].tensor) for each in inputs[1:])
            yield keys, values


def _vocabulary(graph: Any, checkpoint: _Checkpoint) -> list[str] | None:
    for keys, values in _tables(graph, checkpoint):
        if keys.dtype == object and len(keys):
            return [word.decode() for word in keys[np.argsort(values)] if word]
    return None


def restore_weights(model: Any, path: Path) -> None:
    """Load the variables of a SavedModel or a checkpoint. Raise ValueError if any weight is missing."""
    done: set[int] = set()
    _Checkpoint(path).restore(model, 0, done)
    done |= {id(weight) for layer in layers_of(model, "TextVectorization") for weight in layer.weights}
    if missing := [weight.name for weight in model.weights if id(weight) not in done]:
        raise ValueError(f"its variables lack {missing[0]}")


class ServingGraph:
    """A SavedModel's default signature, callable like a model."""

    def __init__(self, folder: Path, trust_code: bool) -> None:
        if not trust_code and (operator := next(filter(has_side_effects, _operators(folder)), None)):
            raise NeedsCode(f"The graph in {folder} has the operator {operator}, which has side effects.")
        self._loaded = tf.saved_model.load(str(folder))  # owns the variables
        if "serving_default" not in self._loaded.signatures:
            raise ValueError("it has no Keras layers or serving_default signature. Save it as .keras.")
        self._function = self._loaded.signatures["serving_default"]
        self._specs = self._function.structured_input_signature[1]
        self.inputs, self.weights = list(self._specs.values()), list(self._function.variables)

    def __call__(self, x: Any, training: bool) -> Any:
        """Run the graph on a list with a tensor for each input, or on one tensor for all of them."""
        given = zip(self._specs.items(), x if isinstance(x, list) else [x] * len(self._specs), strict=True)
        return self._function(**{name: tf.cast(each, spec.dtype) for (name, spec), each in given})


def _operators(folder: Path) -> Iterator[str]:
    """Yield the operators of every function that loading or calling can run, which excludes the saver."""
    graph = _meta_graph(folder)
    library = {function.signature.name: function for function in graph.graph_def.library.function}
    pending = list(graph.object_graph_def.concrete_functions)
    while pending:
        if function := library.pop(pending.pop(), None):
            for node in function.node_def:
                if node.op in library:
                    pending.append(node.op)
                else:
                    yield node.op
                for value in node.attr.values():
                    pending += [each.name for each in (value.func, *value.list.func)]
