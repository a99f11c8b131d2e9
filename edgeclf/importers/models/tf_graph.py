"""What a model's TensorFlow graph tells about it, whatever its layers are."""

from collections.abc import Callable
from typing import Any

from edgeclf.importers.frameworks import tf
from edgeclf.support.processes import silenced

_RESHAPING = {"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "EnsureShape", "StopGradient"}
_KEEPING_IDS = {*_RESHAPING, "Select", "SelectV2", "AddV2", "StridedSlice", "ReverseV2", "Maximum", "Minimum"}
_ACTIVATIONS = {"Softmax": "softmax", "Sigmoid": "sigmoid"}
_LOGITS = {"BiasAdd", "Add", "AddV2", "MatMul", "BatchMatMulV2", "Einsum", "LogSoftmax", "Mean", "Sum", "Max"}


def freeze(function: Callable[[Any], Any], shape: list[int | None]) -> Any:
    """`function` of int32 ids as one flat graph, with its weights as constants."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    with tf.device("CPU"), silenced():
        concrete = tf.function(function).get_concrete_function(tf.TensorSpec(shape, tf.int32, "ids"))
        return convert_variables_to_constants_v2(concrete, lower_control_flow=False, aggressive_inlining=True)


def table_rows(frozen: Any) -> int | None:
    """The rows of the smallest table that the ids are looked up in, if there is one."""
    pending, seen, rows = [frozen.inputs[0]], set(), []
    while pending:
        tensor = pending.pop()
        for reader in tensor.consumers():
            if reader.type.startswith("Gather") and reader.inputs[1] is tensor:
                rows.append(reader.inputs[0].shape[0])
            elif reader.type == "OneHot":
                rows.append(reader.outputs[0].shape[-1])
            elif reader.type in _KEEPING_IDS and reader not in seen:
                seen.add(reader)
                pending.append(reader.outputs[0])
    return min(filter(None, rows), default=None)


def last_activation(frozen: Any) -> str:
    """softmax, sigmoid or linear; else the name of the last operator."""
    operator = frozen.outputs[0].op
    while operator.type in _RESHAPING:
        operator = operator.inputs[0].op
    return "linear" if operator.type in _LOGITS else str(_ACTIVATIONS.get(operator.type, operator.type))


def text_operator(frozen: Any) -> str | None:
    """The name of an operator that works on strings, which the files have none of."""
    for operator in frozen.graph.get_operations():
        reads_text = any(tensor.dtype == tf.string for tensor in operator.inputs)
        if reads_text and operator.type not in {*_RESHAPING, "Fill", "Shape", "Assert"}:
            return str(operator.name)
    return None


def random_operator(frozen: Any) -> str | None:
    return next((str(each.name) for each in frozen.graph.get_operations() if "Random" in each.type), None)
