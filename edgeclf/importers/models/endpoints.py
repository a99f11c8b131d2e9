"""Reduces a model with several inputs or outputs to the one of each that a bundle has."""

from collections.abc import Sequence
from typing import Any

from edgeclf.importers.frameworks import as_keras, framework_of, is_a, layers_of, tf
from edgeclf.importers.models import tf_graph
from edgeclf.importers.models.keras_graph import arguments_of, has_graph, is_tensor
from edgeclf.runtime.errors import EdgeclfError, listed


class NeedsOutput(EdgeclfError):
    """The model has several outputs, and --output names none of them."""


def output_names(outputs: Any, layer_names: Sequence[str] = ()) -> list[str]:
    """Return a name for each output in the order of `tf.nest.flatten`: its key, its layer or its index."""
    count = len(tf.nest.flatten(outputs))
    names = sorted(map(str, outputs)) if isinstance(outputs, dict) else list(layer_names)
    return names if len(set(names)) == count else list(map(str, range(count)))


def output_index(model_name: str, names: Sequence[str], wanted: str | None) -> int:
    """Return the position of the output that --output names. It may be left out if there is only one."""
    if wanted in names or (wanted is None and len(names) == 1):
        return names.index(wanted or names[0])
    if len(names) == 1:
        raise EdgeclfError(f"{model_name} has only one output. Leave out --output.")
    problem = f"{len(names)} outputs" if wanted is None else f"no output {wanted!r}"
    raise NeedsOutput(f"{model_name} has {problem}. Pass --output with one of: {listed(names)}.")


def with_one_output(name: str, model: Any, wanted: str | None) -> tuple[Any, list[str]]:
    """Return the part of a Functional model that computes one output, and the keys for that output's loss."""
    structure = model.outputs if is_a(model, "Sequential") else model.output
    outputs = tf.nest.flatten(structure)
    names = output_names(structure, [each._keras_history[0].name for each in outputs])
    index = output_index(name, names, wanted)
    if len(outputs) > 1 or len(model.inputs) > 1:
        with as_keras(framework := framework_of(model)):
            inputs = _inputs_of(outputs[index], model.inputs)
            model = framework.Model(inputs if len(inputs) > 1 else inputs[0], outputs[index], name=model.name)
    return model, [names[index], str(index)]


def _inputs_of(output: Any, inputs: Sequence[Any]) -> list[Any]:
    """Return those of the inputs that the output depends on."""
    pending, reached = [output], set()
    while pending:
        if id(tensor := pending.pop()) not in reached:
            reached.add(id(tensor))
            operation, node, _ = tensor._keras_history
            pending += filter(is_tensor, tf.nest.flatten(arguments_of(operation._inbound_nodes[node])))
    return [each for each in inputs if id(each) in reached]


def with_one_input(name: str, model: Any) -> Any:
    """Return a model that passes one row of token ids to all inputs. Raise if they cannot all take it."""
    inputs = model.inputs
    names = [repr(each.name) for each in inputs]
    if not layers_of(model, "TextVectorization"):
        rows = _table_rows(model)
        kinds = [(each.shape[1:], count) for each, count in zip(inputs, rows, strict=True)]
        others = [name for name, count in zip(names, rows, strict=True) if count is None]
    else:
        kinds = [(each.shape[1:], 0) for each in inputs]
        others = [name for name, each in zip(names, inputs, strict=True) if "string" not in str(each.dtype)]
    if others:
        raise EdgeclfError(
            f"The input {others[0]} of {name} takes numbers that are not token ids, and a bundle has only a "
            "text to give. Retrain without that input, or compute it from the ids inside the model."
        )
    if differing := [name for name, kind in zip(names, kinds, strict=True) if kind != kinds[0]]:
        raise EdgeclfError(
            f"The inputs {names[0]} and {differing[0]} of {name} differ in length or vocabulary size, so "
            "they do not take the same ids. A bundle reads one text: retrain the model on one sequence."
        )
    if not has_graph(model):
        return model  # a serving graph passes its argument to every input itself
    with as_keras(framework := framework_of(model)):
        ids = framework.Input(tuple(inputs[0].shape[1:]), dtype=inputs[0].dtype)
        return framework.Model(ids, model([ids] * len(inputs)))


def _table_rows(model: Any) -> list[int | None]:
    """Return, for each input, the rows of the table that it is looked up in, or None if there is none."""
    with as_keras(framework_of(model)):
        specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in model.inputs]
        frozen = tf_graph.freeze(lambda *inputs: model(list(inputs), training=False), *specs)
    return [tf_graph.table_rows(each) for each in frozen.inputs]
