"""Changes to a model's description that let the installed Keras build it with its original scores."""

from typing import Any

from edgeclf.importers.frameworks import is_standard
from edgeclf.importers.models.description import Config, ModelDescription
from edgeclf.importers.tokenizers.vectorizers import BUILT_IN_STANDARDIZE, UNSUPPORTED_SPLIT
from edgeclf.runtime.errors import EdgeclfError

_FLOAT_POLICIES = ("mixed_float16", "mixed_bfloat16", "float16", "bfloat16", "float32", "float64")
_AS_PLAIN_LAYER = {"CuDNNLSTM": ("LSTM", {}), "CuDNNGRU": ("GRU", {"reset_after": True})}
_OLD_OUTPUT_MODES = {"binary": "multi_hot", "tf-idf": "tf_idf"}


def repair(saved: ModelDescription) -> None:
    """Update old or GPU-only layer settings in place."""
    for entry in saved.objects():
        settings = entry.get("config")
        if not isinstance(settings, dict):
            continue
        entry.pop("compile_config", None)
        if entry["class_name"] in _AS_PLAIN_LAYER:
            # tf-keras recognizes cuDNN weights by their shapes, and converts them as it loads.
            entry["class_name"], changes = _AS_PLAIN_LAYER[entry["class_name"]]
            settings |= {"activation": "tanh", "recurrent_activation": "sigmoid", **changes}
        if entry["class_name"] == "GRU":
            settings.setdefault("reset_after", False)  # the only variant before Keras 2.1.5
        if entry["class_name"] == "MultiHeadAttention" and saved.version < (3,):
            for key in ("query_shape", "key_shape", "value_shape"):
                settings.setdefault(key, None)
        _to_float32(entry["class_name"], settings)
        for key in ("activation", "recurrent_activation"):
            function = settings.get(key)
            recorded = isinstance(function, dict) and function.get("class_name") == "function"
            if function and recorded and is_standard(function.get("module") or ""):
                settings[key] = function["config"]  # such as tf.nn.relu, which Keras records by its module
            if settings.get(key) == "softmax_v2":
                settings[key] = "softmax"


def _to_float32(kind: str, settings: Config) -> None:
    """Set a layer's floating-point dtype policy to float32. Raise if the layer is quantized."""
    policy = settings.get("dtype")
    name = policy.get("config", {}).get("name") if isinstance(policy, dict) else policy
    if name in _FLOAT_POLICIES or (kind == "Embedding" and name == "int32"):
        settings["dtype"] = "float32"
    elif isinstance(policy, dict) and "Quantized" in policy.get("class_name", ""):
        raise EdgeclfError(f"Layer {settings.get('name')!r} is already quantized. Export the float model.")
    elif name:
        settings["dtype"] = name


def function_name(function: Any) -> str:
    """Return the name of a function, given the function or its entry in a model file."""
    if isinstance(function, dict):
        function = function.get("config")
    name = function if isinstance(function, str) else getattr(function, "__name__", "<lambda>")
    return str(name).rpartition(">")[2] or "<lambda>"


def custom_standardize(standardize: Any) -> str | None:
    """Return the name of a custom standardize function, or None for a built-in one."""
    return None if standardize in BUILT_IN_STANDARDIZE else function_name(standardize)


def repair_vectorizer(saved: ModelDescription) -> str | None:
    """Give the TextVectorization layer its vocabulary, and remove any custom standardize function.

    Return the name of the removed function, or None.
    """
    removed = None
    for layer in saved.layers("TextVectorization"):
        if removed := custom_standardize(layer["standardize"]):
            layer["standardize"] = "lower"  # a placeholder: the layer never runs without its function
        if layer["split"] not in ("whitespace", "character"):
            raise EdgeclfError(f"Layer {layer['name']!r} in {saved.path} {UNSUPPORTED_SPLIT}")
        layer["output_mode"] = _OLD_OUTPUT_MODES.get(layer["output_mode"], layer["output_mode"])
        layer["sparse"] = False
        if isinstance(layer["ngrams"], list):
            layer["ngrams"] = tuple(layer["ngrams"])
        if layer["output_mode"] == "int" or layer["max_tokens"] is None:
            layer["pad_to_max_tokens"] = False
        lists_its_words = layer.get("vocabulary") and not isinstance(layer["vocabulary"], str)
        if saved.vocabulary is not None and not lists_its_words:
            layer["vocabulary"] = saved.vocabulary
            if layer["output_mode"] == "int":
                layer["max_tokens"] = None  # some versions let the vocabulary exceed it by one
            if layer["output_mode"] == "tf_idf" and saved.idf:
                words = [word for word in saved.vocabulary if word != "[UNK]"]
                layer |= {"vocabulary": ["[UNK]", *words], "idf_weights": saved.idf[: len(words) + 1]}
        if not layer.get("vocabulary"):
            raise EdgeclfError(
                f"{saved.path} holds no vocabulary for its layer {layer['name']!r}. "
                "Adapt the layer, and save the model as a .keras file."
            )
    return removed
