"""Safety checks on a model's description before Keras loads it. Only known, code-free classes pass."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeclf.importers.frameworks import is_standard
from edgeclf.importers.models.description import MODEL_CLASSES, Config, ModelDescription
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.limits import MAX_MODEL_BYTES, MAX_WORDS, check_length, check_unpacked_size, check_words

_PLAIN_DATA = re.compile(r"__(tuple|keras_tensor|tensor|numpy|slice|ellipsis|bytes|typespec)__|TypeSpec")
_RUNS_CODE = {"__lambda__", "Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
# Keras 2 turns TensorFlow calls on a model's tensors into layers that name what to call.
_PURE_FUNCTION = re.compile(
    r"(compat\.v1\.)?((math|nn|linalg|__operators__)\.\w+|cast|concat|convert_to_tensor|expand_dims|gather|identity"
    r"|einsum|one_hot|ones_like|pad|range|reshape|reverse|shape|split|squeeze|stack|tile|transpose|unstack|where"
    r"|zeros_like|clip_by_value|norm|matmul|tensordot)"
)
_OPERATIONS = [f"keras.src.ops.{name}" for name in ("numpy", "nn", "core", "math", "linalg")]
_HARMLESS_STATE = re.compile(
    r"(Read|Assign)VariableOp|VarHandleOp|ResourceGather|StatefulPartitionedCall|While|If|Case|Assert|Cudnn.*"
    r"|Random.*|.*HashTableV2|LookupTable.*|RngReadAndSkip"
)
_EXTERNAL_ACCESS = re.compile(r".*(File|PyFunc|Debug|Dataset|Immutable|Reader).*")


class NeedsCode(EdgeclfError):
    """Building the model needs a custom object from the user, or consent to run the file's own code."""

    def __init__(self, problem: str, custom_object: str | None = None) -> None:
        self.flag = f"--custom-objects MODULE:{custom_object}" if custom_object else "--trust-code"
        super().__init__(f"{problem} {'Pass' if custom_object else 'If you trust it, pass'} {self.flag}.")


def has_side_effects(operator: str) -> bool:
    """Return whether a TensorFlow operator can touch files, run Python, or change outside state."""
    from tensorflow.python.framework.op_def_registry import get

    definition = get(operator)
    stateful = definition is not None and definition.is_stateful
    return bool(
        _EXTERNAL_ACCESS.fullmatch(operator) or (stateful and not _HARMLESS_STATE.fullmatch(operator))
    )


def vet(saved: ModelDescription, framework: Any, custom: Mapping[str, Any], trust_code: bool) -> None:
    """Raise NeedsCode for any object that is unknown or would run code without consent.

    This also overwrites the module that each entry names, so that a file cannot choose what Keras imports.
    """
    for entry in saved.objects():
        settings = entry["config"] if isinstance(entry.get("config"), dict) else {}
        kind = str(entry["config"] if entry["class_name"] == "function" else entry["class_name"])
        subject = f"Layer {settings['name']!r} in {saved.path}" if "name" in settings else str(saved.path)
        if _PLAIN_DATA.fullmatch(str(entry["class_name"])):
            entry.pop("module", None)
            continue
        if own := next((name for name in (entry.get("registered_name"), kind) if name in custom), None):
            # Keras versions differ in which of the two names they look up, so set both.
            entry["config" if entry["class_name"] == "function" else "class_name"] = own
            if "registered_name" in entry:
                entry["registered_name"] = own
            if "module" in entry or framework.__name__ == "keras":
                entry["module"] = None
            continue
        danger = _danger(kind, settings, custom)
        if danger and not trust_code:
            raise NeedsCode(f"{subject} {danger}.")
        if not _is_built_in(entry, kind, framework) and not danger:
            name = kind.rpartition(">")[2]
            raise NeedsCode(f"{subject} needs the custom object {kind}, whose code is not in the file.", name)
        _check_settings(kind, settings, subject, saved.path)


def _danger(kind: str, settings: Config, custom: Mapping[str, Any]) -> str | None:
    """Return how an object would run code or read a file, as the end of a sentence, or None if it is safe."""
    if kind == "Lambda" and (callable(settings["function"]) or str(settings["function"]) in custom):
        return None  # a custom object has replaced the stored code
    if kind in _RUNS_CODE or kind in ("InstanceMethod", "InstanceProperty", "ClassMethod"):
        return f"is a {kind.strip('_')}, which runs stored Python code"
    if kind.endswith("OpLambda") and not _PURE_FUNCTION.fullmatch(str(settings["function"])):
        return f"calls tf.{settings['function']}"
    if kind == "TensorFlowOpLayer" and has_side_effects(settings["node_def"]["op"]):
        return f"runs the operator {settings['node_def']['op']}"
    if isinstance(settings.get("vocabulary"), str):
        return f"reads the file {settings['vocabulary']!r}"
    return None


def _is_built_in(entry: Config, kind: str, framework: Any) -> bool:
    """Return whether an entry is a built-in layer, model or operation, and set its module accordingly."""
    module, is_keras3 = entry.get("module") or "", framework.__name__ == "keras"
    if is_keras3 and not module and entry.get("inbound_nodes") and "trainable" not in entry["config"]:
        # This is an operation such as x + y, whose module Keras 3 omits in an .h5 file.
        candidates = (name for name in _OPERATIONS if hasattr(sys.modules[name], kind))
        module = entry["module"] = next(candidates, "")
    if module.startswith("keras.src.ops."):
        found = getattr(sys.modules.get(module), kind, None)
        return isinstance(found, type) and issubclass(found, framework.Operation)
    if (module and not is_standard(module)) or entry.get("registered_name") not in (None, kind):
        return False
    found = getattr(framework.layers, kind, None)
    is_layer = isinstance(found, type) and issubclass(found, framework.layers.Layer)
    if is_layer and (module or is_keras3):
        entry["module"] = "keras.layers"
    elif kind in MODEL_CLASSES:
        if is_keras3:
            entry["module"] = "keras" if kind == "Sequential" else "keras.src.models.functional"
        elif module:
            entry["module"] = "keras" if kind == "Sequential" else "keras.src.engine.functional"
    elif kind in ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"):
        if module:
            entry["module"] = "keras.src.layers.core.tf_op_layer"
    else:
        return is_layer
    return True


def _check_settings(kind: str, settings: Config, subject: str, path: Path) -> None:
    if settings.get("time_major"):
        raise EdgeclfError(f"{subject} has time_major=True. Rebuild it with the batch as the first axis.")
    if kind == "Embedding":
        check_words(subject, settings["input_dim"])
        check_unpacked_size(path, 4 * settings["input_dim"] * settings["output_dim"], MAX_MODEL_BYTES)
    if kind == "TextVectorization":
        check_length(subject, settings.get("output_sequence_length") or 0)
    shape = tuple(settings.get("batch_shape") or settings.get("batch_input_shape") or ())
    if any((size or 0) > MAX_WORDS for size in shape):
        raise EdgeclfError(
            f"{subject} has input shape {shape}, over the limit of {MAX_WORDS:,} values per text. "
            "Retrain it with a smaller input."
        )
