"""Conversion of one Keras layer to the layers of a Network."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from edgeclf.importers.frameworks import is_a, is_standard, tf
from edgeclf.network import layers
from edgeclf.network.activations import ACTIVATIONS, KERAS2_HARD_SIGMOID
from edgeclf.network.layers import Layer, Reduction
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError


class Unsupported(Exception):
    """The fast route cannot convert this model, so export uses the general route."""


@dataclass(frozen=True)
class Call:
    """One call of a Keras layer, with the names and shapes of its inputs."""

    layer: Any
    name: str
    inputs: tuple[str, ...]
    shapes: tuple[tuple[int | None, ...], ...]
    masked: bool  # whether the layer receives a mask
    partly_masked: bool  # whether any of its inputs has a mask

    @property
    def kind(self) -> str:
        """The layer's class name. It is empty for a custom class, which may share a standard one's name."""
        return type(self.layer).__name__ if is_standard(type(self.layer).__module__) else ""

    @property
    def shape(self) -> tuple[int | None, ...]:
        return self.shapes[0]

    @property
    def wiring(self) -> dict[str, Any]:
        """The `name` and `inputs` arguments of the Network layer."""
        return {"name": self.name, "inputs": self.inputs}

    def unsupported(self, problem: str) -> Unsupported:
        return Unsupported(f"Layer {self.layer.name!r} ({type(self.layer).__name__}) {problem}.")

    def needs(self, **settings: Any) -> None:
        """Raise Unsupported unless the layer has these settings. Those that its Keras lacks are skipped."""
        for key, value in settings.items():
            if (actual := getattr(self.layer, key, value)) != value:
                raise self.unsupported(f"has {key}={actual!r}")

    def needs_last_axis(self) -> None:
        if [axis % len(self.shape) for axis in np.ravel(self.layer.axis)] != [len(self.shape) - 1]:
            raise self.unsupported("operates on an axis other than the last")

    def activation(self, function: Any) -> str:
        """Return the Network's name for a Keras activation function."""
        name: str = getattr(function, "__name__", type(function).__name__)
        module: str = function.__module__ or ""
        if name == "hard_sigmoid" and module.startswith("tf_keras"):
            name = KERAS2_HARD_SIGMOID
        name = {"swish": "silu", "softmax_v2": "softmax"}.get(name, name)
        if name not in ACTIVATIONS or not is_standard(module):
            raise self.unsupported(f"has the activation {name}")
        return name


def _array(variable: Any) -> Array:
    return np.asarray(variable, np.float32)


def _bias(variable: Any, size: int) -> Array:
    return np.zeros(size, np.float32) if variable is None else _array(variable)


def _embedding(call: Call) -> list[Layer]:
    if len(call.shape) != 2:
        raise call.unsupported(f"receives ids of shape {call.shape}, not one row per text")
    return [layers.Embedding(**call.wiring, table=Weight(_array(call.layer.embeddings)))]


def _linear(call: Call) -> dict[str, Any]:
    kernel = _array(call.layer.kernel)
    return {
        "kernel": Weight(kernel.reshape(-1, kernel.shape[-1])),
        "bias": _bias(call.layer.bias, kernel.shape[-1]),
        "activation": call.activation(call.layer.activation),
    }


def _conv(call: Call) -> list[Layer]:
    call.needs(data_format="channels_last", groups=1)
    layer = call.layer
    window = {"size": layer.kernel_size[0], "stride": layer.strides[0], "dilation": layer.dilation_rate[0]}
    return [layers.Conv(**call.wiring, **_linear(call), **window, padding=layer.padding)]


def _pool(kind: Literal["mean", "max"], call: Call) -> list[Layer]:
    call.needs(data_format="channels_last")
    layer = call.layer
    window = {"size": layer.pool_size[0], "stride": layer.strides[0], "padding": layer.padding}
    return [layers.Pool(**call.wiring, **window, kind=kind)]


def _global_pool(kind: Reduction, call: Call) -> list[Layer]:
    call.needs(data_format="channels_last", keepdims=False)
    return [layers.GlobalPool(**call.wiring, kind=kind, masked=call.masked and kind == "mean")]


def _reduction(kind: Reduction, call: Call) -> list[Layer]:
    """Convert keras.ops.mean, sum or max, which ignore any mask."""
    call.needs(keepdims=False)
    if len(call.shape) != 3 or np.ravel(call.layer.axis).tolist() not in ([1], [-2]):
        raise call.unsupported("reduces an axis other than time (axis 1)")
    return [layers.GlobalPool(**call.wiring, kind=kind)]


def _flatten(call: Call) -> list[Layer]:
    call.needs(data_format="channels_last")
    return [layers.Flatten(**call.wiring)] if len(call.shape) == 3 else []


def _lambda(call: Call) -> list[Layer]:
    """Convert a Lambda that pools over time, which is recognized by its output on random input."""
    has_one_sequence = len(call.shapes) == 1 and len(call.shape) == 3
    if has_one_sequence and "mask" not in inspect.signature(call.layer.function).parameters:
        shape = [4, *(size or 7 for size in call.shape[1:])]
        x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        with suppress(Exception):
            y = np.asarray(call.layer.call(tf.constant(x)))
            for kind in get_args(Reduction):
                expected = getattr(x, kind)(axis=1)
                if y.shape == expected.shape and np.allclose(y, expected, atol=1e-4):
                    return [layers.GlobalPool(**call.wiring, kind=kind)]
    raise call.unsupported("is not a mean, sum or maximum over time")


def _direction(call: Call) -> layers.Recurrent:
    """Convert one direction of a recurrent layer."""
    layer, cell = call.layer, call.layer.cell
    if len(call.inputs) > 1:
        raise call.unsupported("is given an initial state")
    if call.masked and not layer.return_sequences:
        call.needs(zero_output_for_mask=False)
    kind = _CELLS[call.kind]
    gate_activation = "sigmoid" if kind == "rnn" else call.activation(cell.recurrent_activation)
    if gate_activation == "softmax":
        raise call.unsupported("uses softmax as its gate activation")
    kernel = _array(cell.kernel)
    bias = np.broadcast_to(_bias(cell.bias, kernel.shape[1]), (2, kernel.shape[1]))
    return layers.Recurrent(
        **call.wiring,
        cell=kind,
        kernel=Weight(kernel),
        recurrent=Weight(_array(cell.recurrent_kernel)),
        bias=bias[0],
        recurrent_bias=bias[1] if kind == "gru" and cell.reset_after else None,
        activation=call.activation(cell.activation),
        gate_activation=gate_activation,
        backward=layer.go_backwards,
        sequences=layer.return_sequences,
        masked=call.masked,
        zero_masked=call.masked and layer.zero_output_for_mask,
    )


def _in_output_order(first: Any, found: list[Layer]) -> list[Layer]:
    """Append a Reverse if `first` runs backwards, because Keras returns sequences in processing order."""
    if not (first.go_backwards and first.return_sequences):
        return found
    return [*found, layers.Reverse(name=f"{found[-1].name}/reverse", inputs=(found[-1].name,))]


def _recurrent(call: Call) -> list[Layer]:
    return _in_output_order(call.layer, [_direction(call)])


def _bidirectional(call: Call) -> list[Layer]:
    directions = [
        replace(call, layer=call.layer.forward_layer, name=f"{call.name}/forward"),
        replace(call, layer=call.layer.backward_layer, name=f"{call.name}/backward"),
    ]
    mode = call.layer.merge_mode
    if mode is None or any(direction.kind not in _CELLS for direction in directions):
        raise call.unsupported("has no merge_mode, or does not wrap an LSTM, GRU or SimpleRNN")
    forward, backward = map(_direction, directions)
    kinds: dict[str, Literal["channels", "mul"]] = {"concat": "channels", "mul": "mul"}
    merge = layers.Merge(name=call.name, inputs=(forward.name, backward.name), kind=kinds.get(mode, "add"))
    halved = [_divided(call, 2, forward.units)] if mode == "ave" else []
    return _in_output_order(directions[0].layer, [forward, backward, merge, *halved])


def _divided(call: Call, parts: int, channels: int) -> Layer:
    """Return the layer that turns a sum of `parts` inputs into their mean."""
    factor = np.full(channels, 1 / parts, np.float32)
    return layers.Scale(name=f"{call.name}/mean", inputs=(call.name,), factor=factor, shift=0 * factor)


def _concatenate(call: Call) -> list[Layer]:
    axis = call.layer.axis % len(call.shape)
    along_channels = axis == len(call.shape) - 1
    if not along_channels and (call.partly_masked or not axis):
        raise call.unsupported("concatenates masked sequences along time, or along the batch axis")
    return [layers.Merge(**call.wiring, kind="channels" if along_channels else "steps")]


def _elementwise(kind: Literal["add", "sub", "mul", "max", "min"], call: Call) -> list[Layer]:
    if len(call.shapes) < 2 or len({shape[1:] for shape in call.shapes}) > 1:
        raise call.unsupported("has inputs of different shapes")
    if kind not in ("add", "sub") and len(call.shape) == 3 and call.partly_masked:
        raise call.unsupported("has masked inputs")  # Keras 3 leaves masked time steps out of the result
    return [layers.Merge(**call.wiring, kind=kind)]


def _average(call: Call) -> list[Layer]:
    if not is_a(call.layer, "Layer"):
        raise call.unsupported("is not supported on the fast route")  # this is keras.ops.average, a reduction
    return [*_elementwise("add", call), _divided(call, len(call.inputs), call.shape[-1] or 0)]


def _batch_normalization(call: Call) -> list[Layer]:
    call.needs_last_axis()
    layer = call.layer
    factor = 1 / np.sqrt(_array(layer.moving_variance) + np.float32(layer.epsilon))
    factor = factor * _array(layer.gamma) if layer.scale else factor
    shift = _bias(layer.beta if layer.center else None, len(factor)) - _array(layer.moving_mean) * factor
    return [layers.Scale(**call.wiring, factor=factor, shift=shift)]


def _layer_normalization(call: Call) -> list[Layer]:
    call.needs_last_axis()
    call.needs(rms_scaling=False)
    layer, channels, inner = call.layer, call.shape[-1] or 0, f"{call.name}/normalize"
    factor = np.ones(channels, np.float32) if layer.gamma is None else _array(layer.gamma)
    return [
        layers.Normalize(name=inner, inputs=call.inputs, epsilon=layer.epsilon),
        layers.Scale(name=call.name, inputs=(inner,), factor=factor, shift=_bias(layer.beta, channels)),
    ]


def _time_distributed(call: Call) -> list[Layer]:
    inner = replace(call, layer=call.layer.layer)
    if inner.kind not in ("Dense", "Activation", *_TRAINING_ONLY):
        raise call.unsupported(f"wraps a {type(inner.layer).__name__}")
    return convert(inner)


def _activation(call: Call) -> list[Layer]:
    return [layers.Activation(**call.wiring, activation=call.activation(call.layer.activation))]


def _relu(call: Call) -> list[Layer]:
    call.needs(max_value=None, negative_slope=0, threshold=0)
    return [layers.Activation(**call.wiring, activation="relu")]


def _leaky_relu(call: Call) -> list[Layer]:
    slope = call.layer.negative_slope if hasattr(call.layer, "negative_slope") else call.layer.alpha
    return [layers.LeakyReLU(**call.wiring, slope=_array(slope))]


def _softmax(call: Call) -> list[Layer]:
    call.needs_last_axis()
    if call.masked:
        raise call.unsupported("has a masked input")
    return [layers.Activation(**call.wiring, activation="softmax")]


_CELLS: dict[str, Literal["lstm", "gru", "rnn"]] = {"LSTM": "lstm", "GRU": "gru", "SimpleRNN": "rnn"}
_TRAINING_ONLY = ("Dropout", "SpatialDropout1D", "GaussianDropout", "GaussianNoise", "AlphaDropout")
_CONVERTERS: dict[str, Callable[[Call], list[Layer]]] = {
    **dict.fromkeys([*_TRAINING_ONLY, "ActivityRegularization", "Identity"], lambda call: []),
    **dict.fromkeys(_CELLS, _recurrent),
    "Bidirectional": _bidirectional,
    "Embedding": _embedding,
    "Dense": lambda call: [layers.Dense(**call.wiring, **_linear(call))],
    "TimeDistributed": _time_distributed,
    "Conv1D": _conv,
    "MaxPooling1D": partial(_pool, "max"),
    "AveragePooling1D": partial(_pool, "mean"),
    "GlobalMaxPooling1D": partial(_global_pool, "max"),
    "GlobalAveragePooling1D": partial(_global_pool, "mean"),
    "Mean": partial(_reduction, "mean"),
    "Sum": partial(_reduction, "sum"),
    "Max": partial(_reduction, "max"),
    "Flatten": _flatten,
    "Concatenate": _concatenate,
    "Add": partial(_elementwise, "add"),
    "Subtract": partial(_elementwise, "sub"),
    "Multiply": partial(_elementwise, "mul"),
    "Maximum": partial(_elementwise, "max"),
    "Minimum": partial(_elementwise, "min"),
    "Average": _average,
    "Lambda": _lambda,
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": _layer_normalization,
    "Activation": _activation,
    "ReLU": _relu,
    "LeakyReLU": _leaky_relu,
    "Softmax": _softmax,
}


def convert(call: Call) -> list[Layer]:
    """Return the Network layers for a call. The last one gives its output, and none means identity."""
    converter = _CONVERTERS.get(call.kind)
    if converter is None:
        raise call.unsupported("is not supported on the fast route")
    if getattr(call.layer, "quantization_mode", None):
        raise EdgeclfError(f"Layer {call.layer.name!r} is already quantized. Export the float model.")
    return converter(call)
