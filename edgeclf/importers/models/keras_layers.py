"""One Keras layer to the layers of a Network."""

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
    """The fast route lacks this, so the model takes the general one."""


@dataclass(frozen=True)
class Call:
    """One use of a Keras layer."""

    layer: Any
    name: str
    inputs: tuple[str, ...]
    shapes: tuple[tuple[int | None, ...], ...]
    masked: bool
    partly_masked: bool  # any of its inputs

    @property
    def kind(self) -> str:
        """Empty for a custom class, which may have the name of a standard one."""
        return type(self.layer).__name__ if is_standard(type(self.layer).__module__) else ""

    @property
    def shape(self) -> tuple[int | None, ...]:
        return self.shapes[0]

    @property
    def place(self) -> dict[str, Any]:
        return {"name": self.name, "inputs": self.inputs}

    def refuse(self, problem: str) -> Unsupported:
        return Unsupported(f"Layer {self.layer.name!r} ({type(self.layer).__name__}) {problem}.")

    def needs(self, **settings: Any) -> None:
        """A setting that one Keras lacks counts as met."""
        for key, value in settings.items():
            if (actual := getattr(self.layer, key, value)) != value:
                raise self.refuse(f"has {key}={actual!r}")

    def needs_last_axis(self) -> None:
        if [axis % len(self.shape) for axis in np.ravel(self.layer.axis)] != [len(self.shape) - 1]:
            raise self.refuse("works along another axis than the last")

    def array(self, variable: Any) -> Array:
        return np.asarray(variable, np.float32)

    def bias(self, variable: Any, size: int) -> Array:
        return np.zeros(size, np.float32) if variable is None else self.array(variable)

    def activation(self, function: Any) -> str:
        name: str = getattr(function, "__name__", type(function).__name__)
        module: str = function.__module__ or ""
        if name == "hard_sigmoid" and module.startswith("tf_keras"):
            name = KERAS2_HARD_SIGMOID
        name = {"swish": "silu", "softmax_v2": "softmax"}.get(name, name)
        if name not in ACTIVATIONS or not is_standard(module):
            raise self.refuse(f"has the activation {name}")
        return name


def _embedding(call: Call) -> list[Layer]:
    if len(call.shape) != 2:
        raise call.refuse(f"takes ids of shape {call.shape}, not one row a text")
    return [layers.Embedding(**call.place, table=Weight(call.array(call.layer.embeddings)))]


def _linear(call: Call) -> dict[str, Any]:
    kernel = call.array(call.layer.kernel)
    return {
        "kernel": Weight(kernel.reshape(-1, kernel.shape[-1])),
        "bias": call.bias(call.layer.bias, kernel.shape[-1]),
        "activation": call.activation(call.layer.activation),
    }


def _conv(call: Call) -> list[Layer]:
    call.needs(data_format="channels_last", groups=1)
    layer = call.layer
    window = {"size": layer.kernel_size[0], "stride": layer.strides[0], "dilation": layer.dilation_rate[0]}
    return [layers.Conv(**call.place, **_linear(call), **window, padding=layer.padding)]


def _pool(kind: Literal["mean", "max"], call: Call) -> list[Layer]:
    call.needs(data_format="channels_last")
    layer = call.layer
    window = {"size": layer.pool_size[0], "stride": layer.strides[0], "padding": layer.padding}
    return [layers.Pool(**call.place, **window, kind=kind)]


def _global_pool(kind: Reduction, call: Call) -> list[Layer]:
    call.needs(data_format="channels_last", keepdims=False)
    return [layers.GlobalPool(**call.place, kind=kind, masked=call.masked and kind == "mean")]


def _reduction(kind: Reduction, call: Call) -> list[Layer]:
    """keras.ops.mean, sum or max, which ignore a mask."""
    call.needs(keepdims=False)
    if len(call.shape) != 3 or np.ravel(call.layer.axis).tolist() not in ([1], [-2]):
        raise call.refuse("must reduce over time, axis 1")
    return [layers.GlobalPool(**call.place, kind=kind)]


def _flatten(call: Call) -> list[Layer]:
    call.needs(data_format="channels_last")
    return [layers.Flatten(**call.place)] if len(call.shape) == 3 else []


def _lambda(call: Call) -> list[Layer]:
    """What it computes shows in its results."""
    if (
        len(call.shapes) == 1
        and len(call.shape) == 3
        and "mask" not in inspect.signature(call.layer.function).parameters
    ):
        x = (
            np.random.default_rng(0)
            .normal(size=[4, *(size or 7 for size in call.shape[1:])])
            .astype(np.float32)
        )
        with suppress(Exception):
            y = np.asarray(call.layer.call(tf.constant(x)))
            for kind in get_args(Reduction):
                expected = getattr(x, kind)(axis=1)
                if y.shape == expected.shape and np.allclose(y, expected, atol=1e-4):
                    return [layers.GlobalPool(**call.place, kind=kind)]
    raise call.refuse("is not a mean, sum or maximum over time")


def _direction(call: Call) -> layers.Recurrent:
    layer, cell = call.layer, call.layer.cell
    if len(call.inputs) > 1:
        raise call.refuse("is given an initial state")
    if call.masked and not layer.return_sequences:
        call.needs(zero_output_for_mask=False)
    if (
        getattr(cell, "recurrent_activation", None)
        and call.activation(cell.recurrent_activation) == "softmax"
    ):
        raise call.refuse("has a softmax for its gates")
    kernel = call.array(cell.kernel)
    bias = np.broadcast_to(call.bias(cell.bias, kernel.shape[1]), (2, kernel.shape[1]))
    kind = _CELLS[call.kind]
    return layers.Recurrent(
        **call.place,
        cell=kind,
        kernel=Weight(kernel),
        recurrent=Weight(call.array(cell.recurrent_kernel)),
        bias=bias[0],
        recurrent_bias=bias[1] if kind == "gru" and cell.reset_after else None,
        activation=call.activation(cell.activation),
        gate_activation="sigmoid" if kind == "rnn" else call.activation(cell.recurrent_activation),
        backward=layer.go_backwards,
        sequences=layer.return_sequences,
        masked=call.masked,
        zero_masked=call.masked and layer.zero_output_for_mask,
    )


def _in_output_order(first: Any, found: list[Layer]) -> list[Layer]:
    """Keras gives a sequence in the order in which the `first` layer went through it."""
    if not (first.go_backwards and first.return_sequences):
        return found
    return [*found, layers.Reverse(name=f"{found[-1].name}/reverse", inputs=(found[-1].name,))]


def _recurrent(call: Call) -> list[Layer]:
    return _in_output_order(call.layer, [_direction(call)])


def _bidirectional(call: Call) -> list[Layer]:
    halves = [
        replace(call, layer=call.layer.forward_layer, name=f"{call.name}/forward"),
        replace(call, layer=call.layer.backward_layer, name=f"{call.name}/backward"),
    ]
    mode = call.layer.merge_mode
    if mode is None or any(half.kind not in _CELLS for half in halves):
        raise call.refuse("has no merge_mode, or wraps no LSTM, GRU or SimpleRNN")
    forward, backward = map(_direction, halves)
    kinds: dict[str, Literal["channels", "mul"]] = {"concat": "channels", "mul": "mul"}
    merge = layers.Merge(name=call.name, inputs=(forward.name, backward.name), kind=kinds.get(mode, "add"))
    halved = [_divided(call, 2, forward.units)] if mode == "ave" else []
    return _in_output_order(halves[0].layer, [forward, backward, merge, *halved])


def _divided(call: Call, parts: int, channels: int) -> Layer:
    factor = np.full(channels, 1 / parts, np.float32)
    return layers.Scale(name=f"{call.name}/mean", inputs=(call.name,), factor=factor, shift=0 * factor)


def _concatenate(call: Call) -> list[Layer]:
    axis = call.layer.axis % len(call.shape)
    along_channels = axis == len(call.shape) - 1
    if not along_channels and (call.partly_masked or not axis):
        raise call.refuse("joins masked sequences along time, or texts")
    return [layers.Merge(**call.place, kind="channels" if along_channels else "steps")]


def _elementwise(kind: Literal["add", "sub", "mul", "max", "min"], call: Call) -> list[Layer]:
    if len(call.shapes) < 2 or len({shape[1:] for shape in call.shapes}) > 1:
        raise call.refuse("has inputs of different shapes")
    if kind not in ("add", "sub") and len(call.shape) == 3 and call.partly_masked:
        raise call.refuse("has masked inputs")  # which Keras 3 leaves out of the result
    return [layers.Merge(**call.place, kind=kind)]


def _average(call: Call) -> list[Layer]:
    if not is_a(call.layer, "Layer"):
        raise call.refuse("is not on the fast route")  # keras.ops.average, a reduction
    return [*_elementwise("add", call), _divided(call, len(call.inputs), call.shape[-1] or 0)]


def _batch_normalization(call: Call) -> list[Layer]:
    call.needs_last_axis()
    layer = call.layer
    factor = 1 / np.sqrt(call.array(layer.moving_variance) + np.float32(layer.epsilon))
    factor = factor * call.array(layer.gamma) if layer.scale else factor
    shift = (
        call.bias(layer.beta if layer.center else None, len(factor)) - call.array(layer.moving_mean) * factor
    )
    return [layers.Scale(**call.place, factor=factor, shift=shift)]


def _layer_normalization(call: Call) -> list[Layer]:
    call.needs_last_axis()
    call.needs(rms_scaling=False)
    layer, channels, inner = call.layer, call.shape[-1] or 0, f"{call.name}/normalize"
    factor = np.ones(channels, np.float32) if layer.gamma is None else call.array(layer.gamma)
    return [
        layers.Normalize(name=inner, inputs=call.inputs, epsilon=layer.epsilon),
        layers.Scale(name=call.name, inputs=(inner,), factor=factor, shift=call.bias(layer.beta, channels)),
    ]


def _time_distributed(call: Call) -> list[Layer]:
    inner = replace(call, layer=call.layer.layer)
    if inner.kind not in ("Dense", "Activation", *_TRAINING_ONLY):
        raise call.refuse(f"wraps a {type(inner.layer).__name__}")
    return convert(inner)


def _relu(call: Call) -> list[Layer]:
    call.needs(max_value=None, negative_slope=0, threshold=0)
    return [layers.Activation(**call.place, activation="relu")]


def _leaky_relu(call: Call) -> list[Layer]:
    slope = call.layer.negative_slope if hasattr(call.layer, "negative_slope") else call.layer.alpha
    return [layers.Leaky(**call.place, slope=call.array(slope))]


def _softmax(call: Call) -> list[Layer]:
    call.needs_last_axis()
    if call.masked:
        raise call.refuse("has a masked input")
    return [layers.Activation(**call.place, activation="softmax")]


_CELLS: dict[str, Literal["lstm", "gru", "rnn"]] = {"LSTM": "lstm", "GRU": "gru", "SimpleRNN": "rnn"}
_TRAINING_ONLY = ("Dropout", "SpatialDropout1D", "GaussianDropout", "GaussianNoise", "AlphaDropout")
_CONVERTERS: dict[str, Callable[[Call], list[Layer]]] = {
    **dict.fromkeys([*_TRAINING_ONLY, "ActivityRegularization", "Identity"], lambda call: []),
    **dict.fromkeys(_CELLS, _recurrent),
    "Bidirectional": _bidirectional,
    "Embedding": _embedding,
    "Dense": lambda call: [layers.Dense(**call.place, **_linear(call))],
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
    "Activation": lambda call: [
        layers.Activation(**call.place, activation=call.activation(call.layer.activation))
    ],
    "ReLU": _relu,
    "LeakyReLU": _leaky_relu,
    "Softmax": _softmax,
}


def convert(call: Call) -> list[Layer]:
    """The last of the layers gives the result. No layers: the input passes unchanged."""
    converter = _CONVERTERS.get(call.kind)
    if converter is None:
        raise call.refuse("is not on the fast route")
    if getattr(call.layer, "quantization_mode", None):
        raise EdgeclfError(f"Layer {call.layer.name!r} is quantized already. Export the float model.")
    return converter(call)
