"""A live Keras model, which supplies the weights for export and the reference scores for every check."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.importers.bag import Bag
from edgeclf.importers.frameworks import as_keras, framework_of, is_a, keras, layers_of, tf
from edgeclf.importers.models import tf_graph
from edgeclf.importers.models.building import Built, build
from edgeclf.importers.models.description import Loss, parse_loss
from edgeclf.importers.models.endpoints import output_index, output_names, with_one_input, with_one_output
from edgeclf.importers.models.head import Head, missing_head, takes_logits, to_probabilities, with_head
from edgeclf.importers.models.keras_graph import Graph, has_graph, read_graph
from edgeclf.importers.models.keras_layers import Unsupported
from edgeclf.importers.models.model_files import read_model
from edgeclf.importers.models.refusals import TracingError, check_layers, refusing_training
from edgeclf.importers.models.repairs import custom_standardize
from edgeclf.importers.options import CustomObjects
from edgeclf.importers.user_code import explained_failure
from edgeclf.network.layers import Activation, Dense, Embedding, Layer, shortest_length
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.attributes import replaced_attribute
from edgeclf.support.errors import reported_as
from edgeclf.support.limits import check_length, check_words

_IDS_PER_BATCH = 150_000
_VALUES_PER_BATCH = 30_000_000  # bounds memory for bags of words, and attention (length squared)


@dataclass(frozen=True)
class KerasModel:
    """A loaded Keras classifier, with what export needs to know about its input and output."""

    name: str  # for messages
    model: Any
    framework: Any
    loss: Loss
    vectorizer: Any = None  # its TextVectorization layer, or None
    standardize: str | None = None  # the name of that layer's custom function
    width: int | None = None  # the sequence length or the number of bag-of-words features, if it is fixed
    bag: Bag | None = None  # None if the model reads a sequence of token ids
    device: str = "CPU"  # checks use the CPU, since a GPU may compute at lower precision
    cudnn: bool = False
    task: TaskName | None = None  # None if only the model itself has to show it
    output: str | None = None  # which one to use, if the model has several and no graph to cut them from
    shared_inputs: tuple[str, ...] = ()  # the names of the inputs, if several get the same ids

    @property
    def all_layers(self) -> list[Any]:
        """The model and all its layers, including nested ones."""
        return layers_of(self.model, "Layer")

    @property
    def lacks_standardize(self) -> bool:
        """Whether training used a custom standardize function whose code was not given."""
        return bool(self.standardize) and not callable(self.vectorizer._standardize)

    @property
    def length(self) -> int | None:
        """The fixed sequence length, or None if the model accepts any."""
        return None if self.bag else self.width

    @cached_property
    def _graph(self) -> Graph | Unsupported:
        try:
            with self.portable():
                graph = read_graph(self.model, self.bag or Bag())
            if graph.takes_bag and any(isinstance(layer, Embedding) for layer in graph.layers):
                raise Unsupported("The model both embeds its input and uses it as numeric features.")
            if not graph.layers or not isinstance(graph.layers[-1], Dense | Activation):
                raise Unsupported("The model does not end in a Dense or Activation layer.")
        except Unsupported as unsupported_reason:
            return unsupported_reason
        return graph

    @property
    def unsupported_reason(self) -> str | None:
        """Why the model needs the general route, or None if it can use the fast route."""
        return None if isinstance(self._graph, Graph) else str(self._graph)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """The Network layers for the fast route, ending in one probability per label."""
        assert isinstance(self._graph, Graph)
        *body, last = self._graph.layers
        assert isinstance(last, Dense | Activation)
        return with_head(body, last, self.head, self._output_shape[1])

    @property
    def min_length(self) -> int:
        """The shortest sequence length that the model accepts."""
        return 1 if self.unsupported_reason else shortest_length(self.layers)

    @cached_property
    def frozen(self) -> Any:
        """The model as one TensorFlow graph on token ids, with its weights as constants."""
        with self.running(), refusing_training(self.name, self.model):
            return tf_graph.freeze(self.on_ids, tf_graph.ids_of_shape([None, self.length]))

    @cached_property
    def table_rows(self) -> int | None:
        """The number of rows in the smallest embedding table, or None for a bag-of-words model."""
        if not isinstance(self._graph, Graph):
            return tf_graph.table_rows(self.frozen.inputs[0])
        tables = [layer.table for layer in self._graph.layers if isinstance(layer, Embedding)]
        return None if self._graph.takes_bag else min(table.shape[0] for table in tables)

    @property
    def id_count(self) -> int:
        """The number of token ids that the model accepts, including the padding id."""
        return (self.width or 0) + self.bag.first_id if self.bag else self.table_rows or 0

    @property
    def _output_shape(self) -> tuple[Any, ...]:
        return tuple(self._function.outputs[0].shape)

    @property
    def outputs(self) -> int:
        """The number of labels. A single output unit stands for two, except in a regression."""
        return 1 if self.head == "value" else max(2, self.output_units)

    @property
    def output_units(self) -> int:
        return int(self._output_shape[-1])

    @property
    def has_unexplained_output(self) -> bool:
        """Whether the model ends in a linear layer whose loss does not show that it outputs logits."""
        return self.head in ("sigmoid", "softmax") and not takes_logits(self.loss, self.output_units)

    @property
    def embeddings(self) -> list[Array]:
        """The embedding tables that the token ids are looked up in."""
        tables = [np.asarray(layer.embeddings) for layer in layers_of(self.model, "Embedding")]
        return [table for table in tables if len(table) == self.table_rows]

    def text_shape(self, batch: Any) -> list[Any]:
        """Return the shape of a batch of texts, for a model that holds its tokenizer."""
        return [batch, *(1 for _ in _input_shape(self.model)[1:])]

    @property
    def has_several_sigmoids(self) -> bool:
        return self.output_units > 1 and "sigmoid" in (self.head, self._last_activation)

    @cached_property
    def _last_activation(self) -> str:
        if isinstance(self._graph, Graph):
            return str(vars(self._graph.layers[-1])["activation"])
        return tf_graph.last_activation(self.frozen)

    @cached_property
    def head(self) -> Head:
        """The activation that turns the model's output into probabilities."""
        return missing_head(self.name, self._last_activation, self._output_shape, self.loss, self.task)

    @contextmanager
    def portable(self) -> Iterator[None]:
        """Switch the model to float32 without cuDNN for the block, whatever it was trained with."""
        with ExitStack() as changes:
            changes.enter_context(as_keras(self.framework))
            for layer in self.all_layers:
                for switch in ("use_cudnn", "_could_use_gpu_kernel"):
                    if getattr(layer, switch, False) and not self.cudnn:
                        changes.enter_context(replaced_attribute(layer, switch, False))
                if layer.compute_dtype in ("float16", "bfloat16"):
                    changes.callback(_set_policy, layer, layer.dtype_policy)
                    _set_policy(layer, "float32")
            yield

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the block on the model's device, and report any failure as an EdgeclfError."""
        try:
            with tf.device(self.device):
                yield
        except TracingError as error:
            raise error.args[0] from None
        except EdgeclfError:
            raise
        except Exception as error:
            raise explained_failure(f"Keras cannot run {self.name}", error) from None

    def on_ids(self, ids: Any) -> Any:
        """Call the model on token ids, which replace the output of its TextVectorization if it has one."""
        x = self.bag.vectors(ids, self.width or 0) if self.bag else ids
        with self.portable(), ExitStack() as changes:
            if self.vectorizer is not None:
                changes.enter_context(replaced_attribute(self.vectorizer, "call", lambda _, given=x: given))
                x = tf.fill(self.text_shape(tf.shape(ids)[0]), "")
            outputs = self.model(x, training=False)
        try:
            output = tf.nest.flatten(outputs)[output_index(self.name, output_names(outputs), self.output)]
        except EdgeclfError as error:
            raise TracingError(error) from None
        return output[:, None] if len(output.shape) == 1 else output

    @cached_property
    def _function(self) -> Any:
        if self.unsupported_reason and self.device == "CPU":
            return self.frozen
        traced = tf.function(self.on_ids, autograph=bool(self.unsupported_reason))
        with self.running():
            return traced.get_concrete_function(tf.TensorSpec([None, self.length], tf.int32))

    def scores(self, ids: Array) -> Array:
        """Return Keras's output for a batch of token ids, as one probability per label."""
        per_row = (self.width or 1) if self.bag else ids.shape[1] ** 2 if self.unsupported_reason else 1
        rows = max(1, min(_IDS_PER_BATCH // ids.shape[1], _VALUES_PER_BATCH // per_row))
        with self.running():
            batches = [self._function(tf.constant(ids[at : at + rows])) for at in range(0, len(ids), rows)]
        outputs = np.concatenate([tf.nest.flatten(each)[0] for each in batches])
        return np.asarray(to_probabilities(outputs, self.head))


def _set_policy(layer: Any, policy: Any) -> None:
    if hasattr(layer, "_set_dtype_policy"):  # Keras 2
        layer._set_dtype_policy(policy)
    else:
        layer.dtype_policy = policy


def _input_shape(model: Any) -> tuple[Any, ...]:
    """Return the declared input shape, or for a subclassed model the shape of its first call."""
    if inputs := getattr(model, "inputs", None):
        return tuple(inputs[0].shape)
    return tuple((model.get_build_config() or {}).get("input_shape") or (None, None))


def load_keras_model(
    source: Any,
    trust_code: bool = False,
    weights: Path | None = None,
    custom_objects: CustomObjects = (),
    device: str = "CPU",
    task: TaskName | None = None,
    output: str | None = None,
) -> KerasModel:
    """Load a classifier from a path or a live model.

    A bag-of-words model gets plain counts as its input, which the caller can change.
    """
    if keras.backend.backend() != "tensorflow":
        raise EdgeclfError("Keras is already imported with another backend. Set KERAS_BACKEND=tensorflow.")
    if isinstance(source, Path):
        saved, name = read_model(source, weights), str(source)
        built = build(saved, trust_code, custom_objects, device)
        loss = saved.loss if saved.config or saved.path.is_dir() else _live_loss(built.model)
    elif is_a(source, "Model") and source.built:
        name, built, loss = f"Model {source.name!r}", Built(source, framework_of(source)), _live_loss(source)
    else:
        raise EdgeclfError(f"The model must be a path or a built Keras model, not {source!r}.")
    model, keys = built.model, [output or ""]
    check_layers(name, model)
    if len(layers_of(model, "TextVectorization")) > 1:
        raise EdgeclfError(
            f"{name} has several TextVectorization layers, but a bundle has one. Retrain it with one."
        )
    with reported_as(f"Keras cannot run {name}"), tf.device(device):
        if has_graph(model):
            model, keys, output = *with_one_output(name, model, output), None
        inputs = tuple(each.name for each in getattr(model, "inputs", None) or ())
        model = with_one_input(name, model) if len(inputs) > 1 else model
    loaded = KerasModel(name, model, built.framework, loss.of_output(keys), device=device, task=task)
    shared = inputs if len(inputs) > 1 else ()
    return _examined(replace(loaded, standardize=built.standardize, output=output, shared_inputs=shared))


def _live_loss(model: Any) -> Loss:
    """Return the loss of the model, or else of the nested model that produces its output."""
    last = model.layers[-1] if model.layers else None
    loss = parse_loss(getattr(model, "loss", None))
    return _live_loss(last) if loss == Loss() and is_a(last, "Model") else loss


def _examined(loaded: KerasModel) -> KerasModel:
    """Work out the model's input, and raise if it is not a classifier that can be exported."""
    name, model, standardize = loaded.name, loaded.model, loaded.standardize
    inputs = getattr(model, "inputs", None) or []
    (vectorizer,) = layers_of(model, "TextVectorization") or [None]
    shape, bag = _input_shape(model), None
    if vectorizer is not None:
        standardize = standardize or custom_standardize(vectorizer._standardize)
        shape = (None, vectorizer._output_sequence_length)
        if vectorizer._output_mode != "int":
            bag, padded = Bag(), vectorizer._lookup_layer.pad_to_max_tokens
            shape = (None, int(vectorizer._max_tokens if padded else vectorizer.vocabulary_size()))
    elif inputs and "string" in str(inputs[0].dtype):
        raise EdgeclfError(
            f"{name} reads strings, but has no readable TextVectorization. "
            "Save it as a .keras file that includes that layer."
        )
    if len(shape) != 2:
        raise EdgeclfError(
            f"{name} has input shape {shape}, not a row of token ids or word counts per text. "
            "Export a model that includes its Embedding layer."
        )

    loaded = replace(loaded, vectorizer=vectorizer, standardize=standardize, width=shape[1], bag=bag)
    if not bag and loaded.table_rows is None:
        if shape[1] is None:
            raise EdgeclfError(f"{name} has no Embedding layer or fixed input size. Give its Input a shape.")
        loaded = replace(loaded, bag=Bag())
    check_length(name, loaded.length or 0)
    check_words(name, loaded.id_count)
    if loaded.unsupported_reason and (operator := tf_graph.text_operator(loaded.frozen)):
        raise EdgeclfError(f"{name} processes strings in {operator!r}. Move that step to [export.cleaning].")
    if loaded.unsupported_reason and (operator := tf_graph.random_operator(loaded.frozen)):
        raise EdgeclfError(
            f"{name} draws random numbers in {operator!r}, so its scores vary. "
            "Make that step depend on the training argument, or remove it."
        )
    _ = loaded.head  # raises if the output cannot serve the task
    return loaded
