"""Analysis of a model's frozen TensorFlow graph, which works for any layers."""

from collections.abc import Callable
from typing import Any

from edgeclf.importers.frameworks import tf
from edgeclf.support.processes import silenced

_RESHAPING = {"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "EnsureShape", "StopGradient"}
_ID_PRESERVING = {
    *_RESHAPING,
    "Select",
    "SelectV2",
    "AddV2",
    "StridedSlice",
    "ReverseV2",
    "Maximum",
    "Minimum",
}
_ACTIVATIONS = {"Softmax": "softmax", "Sigmoid": "sigmoid"}
_LOGITS = {"BiasAdd", "Add", "AddV2", "MatMul", "BatchMatMulV2", "Einsum", "LogSoftmax", "Mean", "Sum", "Max"}


def ids_of_shape(shape: list[int | None]) -> Any:
    return tf.TensorSpec(shape, tf.int32, "ids")


def freeze(function: Callable[..., Any], *inputs: Any) -> Any:
    """Trace a function of these TensorSpecs into one flat graph, with its weights as constants."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    with tf.device("CPU"), silenced():
        concrete = tf.function(function).get_concrete_function(*inputs)
        return convert_variables_to_constants_v2(concrete, lower_control_flow=False, aggressive_inlining=True)


def table_rows(ids: Any) -> int | None:
    """Return the number of rows in the smallest table that a graph's input is looked up in, or None."""
    pending, seen, rows = [ids], set(), []
    while pending:
        tensor = pending.pop()
        for consumer in tensor.consumers():
            if consumer.type.startswith("Gather") and consumer.inputs[1] is tensor:
                rows.append(consumer.inputs[0].shape[0])
            elif consumer.type == "OneHot":
                rows.append(consumer.outputs[0].shape[-1])
            elif consumer.type in _ID_PRESERVING and consumer not in seen:
                seen.add(consumer)
                pending.append(consumer.outputs[0])
    return min(filter(None, rows), default=None)


def last_activation(frozen: Any) -> str:
    """Return "softmax", "sigmoid" or "linear", or else the type of the last operator."""
    operator = frozen.outputs[0].op
    while operator.type in _RESHAPING:
        operator = operator.inputs[0].op
    return "linear" if operator.type in _LOGITS else str(_ACTIVATIONS.get(operator.type, operator.type))


def text_operator(frozen: Any) -> str | None:
    """Return the name of an operator that processes strings, which exported models cannot do, or None."""
    for operator in frozen.graph.get_operations():
        reads_text = any(tensor.dtype == tf.string for tensor in operator.inputs)
        if reads_text and operator.type not in {*_RESHAPING, "Fill", "Shape", "Assert"}:
            return str(operator.name)
    return None


def random_operator(frozen: Any) -> str | None:
    """Return the name of an operator that draws random numbers, or None."""
    return next((str(each.name) for each in frozen.graph.get_operations() if "Random" in each.type), None)
