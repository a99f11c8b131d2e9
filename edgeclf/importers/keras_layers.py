"""One Keras layer to the layers of a Network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from edgeclf.network import layers
from edgeclf.network.activations import ACTIVATIONS, CELL_ACTIVATIONS
from edgeclf.network.layers import Layer, Reduction
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError


@dataclass(frozen=True)
class Call:
    """One use of a Keras layer."""

    layer: Any
    name: str
    inputs: tuple[str, ...]
    shape: tuple[int | None, ...]  # of its first input
    masked: bool

    @property
    def place(self) -> dict[str, Any]:
        return {"name": self.name, "inputs": self.inputs}

    def refuse(self, problem: str) -> EdgeclfError:
        return EdgeclfError(f"Layer {self.layer.name!r} ({type(self.layer).__name__}) {problem}.")

    def needs(self, **settings: Any) -> None:
        for key, value in settings.items():
            if (actual := getattr(self.layer, key)) != value:
                raise self.refuse(f"has {key}={actual!r}, which is not supported")

    def array(self, variable: Any) -> Array:
        values = np.asarray(variable, np.float32)
        if not np.isfinite(values).all():
            raise self.refuse("has weights that are NaN or infinite: its training diverged")
        return values

    def bias(self, variable: Any, size: int) -> Array:
        return np.zeros(size, np.float32) if variable is None else self.array(variable)

    def activation(self, function: Any, known: tuple[str, ...] = ACTIVATIONS) -> str:
        name: str = getattr(function, "__name__", type(function).__name__)
        if name not in known:
            raise self.refuse(f"has the activation {name}. Supported there: {', '.join(known)}")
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


def _direction(call: Call) -> layers.Recurrent:
    call.needs(stateful=False)
    layer, cell = call.layer, call.layer.cell
    if len(call.inputs) > 1:
        raise call.refuse("is given an initial state, which is not supported")
    if call.masked and not layer.return_sequences:
        call.needs(zero_output_for_mask=False)
    kernel = call.array(cell.kernel)
    bias = np.broadcast_to(call.bias(cell.bias, kernel.shape[1]), (2, kernel.shape[1]))
    kind = _CELLS[type(layer).__name__]
    return layers.Recurrent(
        **call.place,
        cell=kind,
        kernel=Weight(kernel),
        recurrent=Weight(call.array(cell.recurrent_kernel)),
        bias=bias[0],
        recurrent_bias=bias[1] if kind == "gru" and cell.reset_after else None,
        activation=call.activation(cell.activation, CELL_ACTIVATIONS),
        gate_activation="sigmoid"
        if kind == "rnn"
        else call.activation(cell.recurrent_activation, CELL_ACTIVATIONS),
        backward=layer.go_backwards,
        sequences=layer.return_sequences,
        masked=call.masked,
        zero_masked=call.masked and layer.zero_output_for_mask,
    )


def _recurrent(call: Call) -> list[Layer]:
    if call.layer.return_sequences:
        call.needs(go_backwards=False)  # its sequence would come out reversed
    return [_direction(call)]


def _bidirectional(call: Call) -> list[Layer]:
    halves = {"forward": call.layer.forward_layer, "backward": call.layer.backward_layer}
    if any(type(half).__name__ not in _CELLS for half in halves.values()):
        raise call.refuse("must wrap an LSTM, GRU or SimpleRNN")
    mode = call.layer.merge_mode
    if mode is None or (call.layer.return_sequences and halves["forward"].go_backwards):
        raise call.refuse("must have a merge_mode, and a first layer that goes forward")
    both = [_direction(replace(call, layer=half, name=f"{call.name}/{way}")) for way, half in halves.items()]
    kinds: dict[str, Literal["channels", "mul"]] = {"concat": "channels", "mul": "mul"}
    merge = layers.Merge(name=call.name, inputs=(both[0].name, both[1].name), kind=kinds.get(mode, "add"))
    if mode != "ave":
        return [*both, merge]
    half = np.full(both[0].units, 0.5, np.float32)
    return [
        *both,
        merge,
        layers.Scale(name=f"{call.name}/mean", inputs=(call.name,), factor=half, shift=0 * half),
    ]


def _concatenate(call: Call) -> list[Layer]:
    along_channels = call.layer.axis % len(call.shape) == len(call.shape) - 1
    if not along_channels and call.masked:
        raise call.refuse("joins masked sequences along time, which is not supported")
    return [layers.Merge(**call.place, kind="channels" if along_channels else "steps")]


def _batch_normalization(call: Call) -> list[Layer]:
    layer = call.layer
    if layer.axis % len(call.shape) != len(call.shape) - 1:
        raise call.refuse("must normalize the last axis")
    factor = 1 / np.sqrt(call.array(layer.moving_variance) + np.float32(layer.epsilon))
    factor = factor * call.array(layer.gamma) if layer.scale else factor
    shift = (
        call.bias(layer.beta if layer.center else None, len(factor)) - call.array(layer.moving_mean) * factor
    )
    return [layers.Scale(**call.place, factor=factor, shift=shift)]


def _time_distributed(call: Call) -> list[Layer]:
    if type(call.layer.layer).__name__ != "Dense":
        raise call.refuse("must wrap a Dense")
    return convert(replace(call, layer=call.layer.layer))


def _relu(call: Call) -> list[Layer]:
    call.needs(max_value=None, negative_slope=0, threshold=0)
    return [layers.Activation(**call.place, activation="relu")]


def _softmax(call: Call) -> list[Layer]:
    call.needs(axis=-1)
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
    "Flatten": lambda call: [layers.Flatten(**call.place)] if len(call.shape) == 3 else [],
    "Concatenate": _concatenate,
    "BatchNormalization": _batch_normalization,
    "Activation": lambda call: [
        layers.Activation(**call.place, activation=call.activation(call.layer.activation))
    ],
    "ReLU": _relu,
    "Softmax": _softmax,
}


def convert(call: Call) -> list[Layer]:
    """The last of the layers gives the result. No layers: the input passes unchanged."""
    converter = _CONVERTERS.get(type(call.layer).__name__)
    if converter is None:
        raise call.refuse("is not supported. The supported layers are listed in docs/export.md")
    if getattr(call.layer, "quantization_mode", None):
        raise call.refuse("is quantized already. Export the float model")
    return converter(call)
