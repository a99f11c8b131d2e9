"""Finds the groups of channels that must be pruned together.

For example, a pooling layer outputs the channels of the convolution before it.
"""

from dataclasses import dataclass

from edgeclf.network import Network, layers
from edgeclf.network.layers import Layer

_MAX_WIDTH = 2048  # solving with a covariance matrix is cubic in its width
_NEW_CHANNELS = (layers.Dense, layers.FlatDense, layers.Conv, layers.Recurrent, layers.Embedding, layers.Bag)
_PER_CHANNEL = (
    layers.Scale,
    layers.LeakyReLU,
    layers.Activation,
    layers.Pool,
    layers.GlobalPool,
    layers.Reverse,
)
_KNOWN_LAYERS = (*_NEW_CHANNELS, *_PER_CHANNEL, layers.Normalize, layers.Flatten, layers.Merge)


@dataclass(frozen=True)
class Channels:
    """A network's channel groups, each named after the layer that produces it.

    Groups that are merged elementwise count as one.
    """

    groups: dict[str, tuple[str, ...]]  # by layer: the groups that are concatenated in its output
    widths: dict[str, int]  # by group
    prunable: tuple[str, ...]  # the groups that can be pruned
    linear: frozenset[str]  # the groups that pass only through linear maps, so that PCA can reduce them

    def width(self, layer: str) -> int:
        return sum(self.widths[group] for group in self.groups[layer])


def _is_linear(layer: Layer) -> bool:
    match layer:
        case layers.Recurrent():
            return False
        case layers.Linear():
            return layer.activation == "linear"
        case layers.Pool() | layers.GlobalPool():
            return layer.kind != "max"
        case layers.Merge():
            return layer.kind in ("channels", "steps", "add", "sub")
    return isinstance(layer, layers.Embedding | layers.Reverse)


def find_channels(network: Network) -> Channels:
    """Group the network's channels, and work out which groups can be pruned and how."""
    network.check_layers("slim", _KNOWN_LAYERS)
    groups: dict[str, tuple[str, ...]] = {layers.IDS: ()}
    widths: dict[str, int] = {}
    for layer in network.layers:
        given = [groups[name] for name in layer.inputs]
        if isinstance(layer, layers.Merge) and layer.kind == "channels":
            groups[layer.name] = sum(given, ())
        elif isinstance(layer, layers.Merge) and len({tuple(map(widths.get, each)) for each in given}) == 1:
            tied = {group: first for each in given for group, first in zip(each, given[0], strict=True)}
            groups = {name: tuple(tied.get(group, group) for group in each) for name, each in groups.items()}
            groups[layer.name] = groups[layer.inputs[0]]
        elif isinstance(layer, layers.Linear | layers.Embedding | layers.Bag | layers.Flatten | layers.Merge):
            groups[layer.name] = (layer.name,)
            widths[layer.name] = network.shapes[layer.name].channels
        else:
            groups[layer.name] = given[0]

    fixed, nonlinear = set(groups[network.layers[-1].name]), set()
    for layer in network.layers:
        read = {group for name in layer.inputs for group in groups[name]}
        own = set(groups[layer.name])
        if isinstance(layer, layers.Linear):
            if sum(widths[group] for group in groups[layer.inputs[0]]) > _MAX_WIDTH:
                fixed |= read
        elif isinstance(layer, layers.Normalize | layers.Bag) or not read <= own:
            fixed |= read | own
        if getattr(layer, "activation", None) == "softmax":
            fixed |= own
        if not _is_linear(layer):
            nonlinear |= own
    used = dict.fromkeys(group for each in groups.values() for group in each)
    prunable = tuple(group for group in used if group not in fixed)
    return Channels(groups, widths, prunable, frozenset(prunable) - nonlinear)
