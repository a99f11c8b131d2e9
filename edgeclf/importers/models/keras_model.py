"""A live Keras model: the source of the weights, and the reference of every check."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.importers.bag import Bag
from edgeclf.importers.frameworks import as_keras, framework_of, is_a, keras, tf
from edgeclf.importers.models import tf_graph
from edgeclf.importers.models.building import build
from edgeclf.importers.models.description import loss_name
from edgeclf.importers.models.head import Head, missing_head, takes_logits, to_probabilities, with_head
from edgeclf.importers.models.keras_graph import Graph, read_graph
from edgeclf.importers.models.keras_layers import Unsupported
from edgeclf.importers.models.model_files import read_model
from edgeclf.importers.models.repairs import custom_standardize
from edgeclf.importers.options import CustomObjects
from edgeclf.network.layers import Activation, Dense, Embedding, Layer, shortest_length
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.support.attributes import replaced_attribute
from edgeclf.support.limits import MAX_LENGTH, check_words

_IDS_AT_ONCE = 150_000
_NUMBERS_AT_ONCE = 30_000_000  # for bags, and for attention, which grows with the square of the length


class _Refusal(BaseException):
    """For a message from inside a traced function, where TensorFlow adds its traceback to any Exception."""


@dataclass(frozen=True)
class KerasModel:
    name: str  # for messages
    model: Any
    framework: Any
    loss: str
    vectorizer: Any  # its TextVectorization layer, or None
    standardize: str | None  # the name of that layer's custom function
    width: int | None  # of what follows the tokenizer: ids, or a bag's columns. None if it takes any.
    bag: Bag | None = None  # None for a sequence of ids
    device: str = "CPU"  # for every check: a GPU may round to fewer bits
    cudnn: bool = False

    @property
    def every_layer(self) -> list[Any]:
        return _all_layers(self.model)

    @property
    def lacks_standardize(self) -> bool:
        """Whether training used a custom standardize function whose code is not at hand."""
        return bool(self.standardize) and not callable(self.vectorizer._standardize)

    @property
    def length(self) -> int | None:
        return None if self.bag else self.width

    @cached_property
    def _graph(self) -> Graph | Unsupported:
        try:
            with self.portable():
                graph = read_graph(self.model, self.bag or Bag())
            if graph.takes_bag and any(isinstance(layer, Embedding) for layer in graph.layers):
                raise Unsupported("The model computes with the ids as numbers too.")
            if not graph.layers or not isinstance(graph.layers[-1], Dense | Activation):
                raise Unsupported("The model does not end in a Dense or Activation layer.")
        except Unsupported as unsupported_reason:
            return unsupported_reason
        return graph

    @property
    def unsupported_reason(self) -> str | None:
        """What sends the model down the general route. None on the fast route."""
        return None if isinstance(self._graph, Graph) else str(self._graph)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """For the fast route, ending in probabilities."""
        assert isinstance(self._graph, Graph)
        *body, last = self._graph.layers
        assert isinstance(last, Dense | Activation)
        return with_head(body, last, self.head, self._output_shape[1])

    @property
    def shortest(self) -> int:
        return 1 if self.unsupported_reason else shortest_length(self.layers)

    @cached_property
    def frozen(self) -> Any:
        with self.running():
            return tf_graph.freeze(self.on_ids, [None, self.length])

    @cached_property
    def table_rows(self) -> int | None:
        """Of its embedding. None for a bag of words."""
        if not isinstance(self._graph, Graph):
            return tf_graph.table_rows(self.frozen)
        tables = [layer.table for layer in self._graph.layers if isinstance(layer, Embedding)]
        return None if self._graph.takes_bag else min(table.shape[0] for table in tables)

    @property
    def id_count(self) -> int:
        return (self.width or 0) + self.bag.first_id if self.bag else self.table_rows or 0

    @property
    def _output_shape(self) -> tuple[Any, ...]:
        return tuple(self._function.outputs[0].shape)

    @property
    def outputs(self) -> int:
        return max(2, self.output_units)

    @property
    def output_units(self) -> int:
        return int(self._output_shape[-1])

    @property
    def has_unexplained_output(self) -> bool:
        """Whether it ends in a linear layer, and nothing in the model says that those are logits."""
        return self.head != "linear" and not takes_logits(self.loss, self.output_units)

    @property
    def embeddings(self) -> list[Array]:
        """The tables that the ids are looked up in."""
        tables = [np.asarray(layer.embeddings) for layer in self.every_layer if is_a(layer, "Embedding")]
        return [table for table in tables if len(table) == self.table_rows]

    def text_shape(self, batch: Any) -> list[Any]:
        """Return the shape of a batch of texts, for a model that holds its tokenizer."""
        return [batch, *(1 for _ in _input_shape(self.model)[1:])]

    @cached_property
    def head(self) -> Head:
        graph = self._graph
        activation = (
            vars(graph.layers[-1])["activation"]
            if isinstance(graph, Graph)
            else tf_graph.last_activation(self.frozen)
        )
        return missing_head(self.name, activation, self._output_shape, self.loss)

    @contextmanager
    def portable(self) -> Iterator[None]:
        """For the time being in float32 and without cuDNN, whatever the model was trained on."""
        with ExitStack() as changes:
            changes.enter_context(as_keras(self.framework))
            for layer in self.every_layer:
                for switch in ("use_cudnn", "_could_use_gpu_kernel"):
                    if getattr(layer, switch, False) and not self.cudnn:
                        changes.enter_context(replaced_attribute(layer, switch, False))
                if layer.compute_dtype in ("float16", "bfloat16"):
                    changes.callback(_set_policy, layer, layer.dtype_policy)
                    _set_policy(layer, "float32")
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with tf.device(self.device):
                yield
        except EdgeclfError:
            raise
        except _Refusal as refusal:
            raise EdgeclfError(str(refusal)) from None
        except Exception as error:
            raise EdgeclfError(f"Keras cannot run {self.name}: {root_cause(error)}") from None

    def on_ids(self, ids: Any) -> Any:
        """The model as it is, with the ids standing in for what its own tokenizer gives."""
        x = self.bag.vectors(ids, self.width or 0) if self.bag else ids
        with self.portable(), ExitStack() as changes:
            if self.vectorizer is not None:
                changes.enter_context(replaced_attribute(self.vectorizer, "call", lambda _, given=x: given))
                x = tf.fill(self.text_shape(tf.shape(ids)[0]), "")
            output, *others = tf.nest.flatten(self.model(x, training=False))
        if others:
            raise _Refusal(f"{self.name} has {len(others) + 1} outputs. A classifier has one.")
        return output[:, None] if len(output.shape) == 1 else output

    @cached_property
    def _function(self) -> Any:
        if self.unsupported_reason and self.device == "CPU":
            return self.frozen
        traced = tf.function(self.on_ids, autograph=bool(self.unsupported_reason))
        with self.running():
            return traced.get_concrete_function(tf.TensorSpec([None, self.length], tf.int32))

    def scores(self, ids: Array) -> Array:
        """What Keras computes, as one probability per label."""
        per_row = (self.width or 1) if self.bag else ids.shape[1] ** 2 if self.unsupported_reason else 1
        rows = max(1, min(_IDS_AT_ONCE // ids.shape[1], _NUMBERS_AT_ONCE // per_row))
        with self.running():
            batches = [self._function(tf.constant(ids[at : at + rows])) for at in range(0, len(ids), rows)]
        outputs = np.concatenate([tf.nest.flatten(each)[0] for each in batches])
        return np.asarray(to_probabilities(outputs, self.head))


def _all_layers(model: Any) -> list[Any]:
    return list(model._flatten_layers()) if is_a(model, "Layer") else []


def _set_policy(layer: Any, policy: Any) -> None:
    if hasattr(layer, "_set_dtype_policy"):  # Keras 2
        layer._set_dtype_policy(policy)
    else:
        layer.dtype_policy = policy


def _input_shape(model: Any) -> tuple[Any, ...]:
    """A subclassed model declares no input, but remembers its first call."""
    if inputs := getattr(model, "inputs", None):
        return tuple(inputs[0].shape)
    return tuple((model.get_build_config() or {}).get("input_shape") or (None, None))


def load_keras_model(
    source: Any,
    trust_code: bool = False,
    weights: Path | None = None,
    custom_objects: CustomObjects = (),
    device: str = "CPU",
) -> KerasModel:
    """`source` is a path or a live model. A bag of words gets plain counts, for the caller to change."""
    if keras.backend.backend() != "tensorflow":
        raise EdgeclfError("Keras is already imported with another backend. Set KERAS_BACKEND=tensorflow.")
    if isinstance(source, Path):
        saved = read_model(source, weights)
        built = build(saved, trust_code, custom_objects, device)
        return _examined(str(source), built.model, built.framework, saved.loss, built.standardize, device)
    if not is_a(source, "Model") or not source.built:
        raise EdgeclfError(f"The model must be a path or a built Keras model, not {source!r}.")
    return _examined(f"Model {source.name!r}", source, framework_of(source), _live_loss(source), None, device)


def _live_loss(model: Any) -> str:
    """Return the loss of the model, or else of the nested model that gives its output."""
    last = model.layers[-1] if model.layers else None
    return loss_name(getattr(model, "loss", None)) or (_live_loss(last) if is_a(last, "Model") else "")


def _examined(
    name: str, model: Any, framework: Any, loss: str, standardize: str | None, device: str
) -> KerasModel:
    layers, inputs = _all_layers(model), getattr(model, "inputs", None) or []
    vectorizer, *more = [layer for layer in layers if is_a(layer, "TextVectorization")] or [None]
    if len(inputs) > 1 or more:
        raise EdgeclfError(f"{name} has several inputs or tokenizers. edgeclf gives a model one text.")
    if any(getattr(each, "ragged", False) or getattr(each, "_ragged", False) for each in layers):
        raise EdgeclfError(
            f"{name} takes ragged ids, and the padding of a fixed length would change its scores."
        )
    if stateful := [layer.name for layer in layers if is_a(layer, "RNN") and layer.stateful]:
        raise EdgeclfError(f"Layer {stateful[0]!r} in {name} is stateful, but each text must stand alone.")
    if not all(
        np.isfinite(weight.numpy()).all()
        for weight in model.weights
        if "float" in str(getattr(weight, "dtype", ""))
    ):
        raise EdgeclfError(f"{name} has weights that are NaN or infinite: its training diverged.")

    shape, takes_bag = _input_shape(model), False
    if vectorizer is not None:
        standardize = standardize or custom_standardize(vectorizer._standardize)
        takes_bag, shape = vectorizer._output_mode != "int", (None, vectorizer._output_sequence_length)
        if takes_bag:
            padded = vectorizer._lookup_layer.pad_to_max_tokens
            shape = (None, int(vectorizer._max_tokens if padded else vectorizer.vocabulary_size()))
    elif inputs and "string" in str(inputs[0].dtype):
        raise EdgeclfError(f"{name} takes strings, but holds no TextVectorization layer that can be read.")
    if len(shape) != 2:
        raise EdgeclfError(f"{name} takes inputs of shape {shape}, not a row of ids or word counts a text.")

    loaded = KerasModel(
        name, model, framework, loss, vectorizer, standardize, shape[1], Bag() if takes_bag else None, device
    )
    if not takes_bag and loaded.table_rows is None:
        if shape[1] is None:
            raise EdgeclfError(f"{name} has no Embedding layer, nor a fixed number of words to count.")
        loaded = replace(loaded, bag=Bag())
    if (loaded.length or 0) > MAX_LENGTH:
        raise EdgeclfError(f"{name} takes {loaded.length:,} ids a text, over the limit of {MAX_LENGTH:,}.")
    check_words(name, loaded.id_count)
    if loaded.unsupported_reason and (operator := tf_graph.text_operator(loaded.frozen)):
        raise EdgeclfError(
            f"{name} works on strings in {operator!r}. Declare that as cleaning rules instead."
        )
    if loaded.unsupported_reason and (operator := tf_graph.random_operator(loaded.frozen)):
        raise EdgeclfError(f"{name} draws random numbers in {operator!r}, as with training=True.")
    _ = loaded.head  # refuses what is no classifier
    return loaded
