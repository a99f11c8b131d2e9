"""The inputs of slimming, including its only interface to the file formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from edgeclf.metrics.comparison import Limits
from edgeclf.network import Network
from edgeclf.optimize.quantize.plans import Plan
from edgeclf.optimize.slim.cost import Cost, count_cost
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.profiles import Target
from edgeclf.tasks.reference import Reference


class FileFormat(Protocol):
    """The part of `writers.format.Format` that slimming uses."""

    @property
    def takes_batches(self) -> bool: ...

    def plan(self, network: Network, mode: QuantizationMode, target: Target) -> Plan: ...

    def write(self, network: Network) -> bytes: ...

    def run(self, content: bytes, ids: Array) -> Array: ...


@dataclass(frozen=True)
class SlimTask:
    """A network to slim, with its limits, its target and the source of its texts."""

    network: Network
    reference: Reference  # the texts that the unslimmed export is checked on
    limits: Limits
    mode: QuantizationMode
    target: Target
    formats: Sequence[FileFormat]  # all of them, so that --format does not change the network
    keras_scores: Callable[[Array], Array]
    # Returns the token ids and any labels of up to that many distinct texts.
    draw_texts: Callable[[int], tuple[Array, "Array | None"]]

    def cost(self, network: Network, ids: Array) -> Cost:
        """Return the network's mean cost on `ids`, with the first format's int8 plan."""
        plan = self.formats[0].plan(network, QuantizationMode.INT8, self.target)
        return count_cost(network, plan, ids, self.target)

    def float_scores(self, network: Network, ids: Array) -> Array:
        """Return a network's scores from a format that accepts batches, which is much faster than NumPy."""
        format = next(each for each in self.formats if each.takes_batches)
        return format.run(format.write(network), ids)
