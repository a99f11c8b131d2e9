"""Everything that export needs to know about a file format."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.network import Network
from edgeclf.optimize.quantize.full_integer.nodes import Node
from edgeclf.optimize.quantize.plans import Plan, full_integer_plan, uniform_plan
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, open_backend
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.processes import silenced
from edgeclf.support.profiles import Target

_MAX_THREADS, _ROWS_PER_THREAD = 8, 200


@dataclass(frozen=True)
class StockConverter:
    """The converter that the general route uses for a format."""

    name: str
    # Given a frozen GraphDef and the names of its input and output, yields one file per quantization mode.
    convert: Callable[[Any, list[str], Sequence[QuantizationMode]], Iterator[bytes]]
    weight_counts: Callable[[bytes], Counter[QuantizationMode]]
    is_fastest: Callable[[bytes], bool] = lambda content: False
    compatibility_notes: Callable[[bytes], list[str]] = lambda content: []


@dataclass(frozen=True)
class Format:
    """The functions that write, quantize and describe the files of one format."""

    name: str  # the value of --format, the file suffix, and the name of the runtime backend
    takes_batches: bool
    write_graph: Callable[[Network], bytes]
    int8_plan: Callable[[Network, Target], Plan]
    write_full_integer: Callable[[Sequence[Node]], bytes] | None = None
    full_integer_bits: int = 8  # the weight bits of int8-full's Dense and convolution layers
    stock_converter: StockConverter | None = None
    prepare: Callable[[Network], Network] = skip_padding  # the exact rewrites just before writing
    file_size: Callable[[bytes], int] = len  # what the file takes on a device
    float16_storage: str = "float16 weights"  # how the file holds a layer that int8 does not suffice for
    open_file: Callable[[bytes], Backend] | None = None  # by default, as the runtime opens it
    is_fastest: Callable[[Network, Target], bool] = lambda network, target: False
    full_integer_notes: Callable[[bytes], list[str]] = lambda content: []
    contrib_operators: Callable[[bytes], list[str]] = lambda content: []  # operators outside the standard

    @property
    def stock(self) -> StockConverter:
        assert self.stock_converter, f"Export refuses {self.name} before it takes the general route."
        return self.stock_converter

    def plan(self, network: Network, mode: QuantizationMode, target: Target) -> Plan:
        """Return the first plan to try for a mode other than `none`."""
        if mode is QuantizationMode.INT8:
            return self.int8_plan(network, target)
        if mode is QuantizationMode.INT8_FULL:
            return full_integer_plan(network, self.full_integer_bits)
        return uniform_plan(network, WeightEncoding(bits=16))

    def write(self, network: Network) -> bytes:
        """Return the model file for a network, with padding skipped."""
        return self.write_graph(self.prepare(network))

    def open(self, content: bytes) -> Backend:
        """Return a backend that runs a file of this format."""
        with silenced():
            return self.open_file(content) if self.open_file else open_backend(self.name, content)

    def run(self, content: bytes, ids: Array) -> Array:
        """Return a file's scores on its real runtime, using all cores."""
        threads = min(os.cpu_count() or 1, _MAX_THREADS, len(ids) // _ROWS_PER_THREAD + 1)
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(self.open(content).run_batch, np.array_split(ids, threads))))
