"""Measures the latency of calls. Export, bench and the benchmarks all use it, so their figures agree."""

import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")

COUNTER_OFFSET = 1_234_567  # the emulator's plugin answers a read at this offset with its instruction count

_WARM_UP_CALLS = 5


@dataclass(frozen=True)
class Latency:
    """The mean and percentiles of a set of latencies, in µs."""

    mean: float
    p50: float
    p90: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Latency":
        micro = np.array(seconds) * 1e6
        return cls(float(micro.mean()), *np.percentile(micro, [50, 90, 99]).tolist())


def time_calls(
    call: Callable[[Item], Any], items: Sequence[Item], budget: float = math.inf
) -> tuple[list[float], list[Any]]:
    """Call `call` on each item after a warm-up, and return each call's seconds and result.

    Stop early once `budget` seconds have passed.
    """
    deadline = perf_counter() + budget / 4
    for item in items[:_WARM_UP_CALLS]:
        call(item)
        if perf_counter() > deadline:
            break
    seconds, results, deadline = [], [], perf_counter() + budget
    for item in items:
        start = perf_counter()
        result = call(item)
        seconds.append(perf_counter() - start)
        results.append(result)
        if start > deadline:
            break
    return seconds, results


def count_calls(
    call: Callable[[Item], Any], items: Sequence[Item], budget: float = math.inf
) -> tuple[list[float], list[Any]]:
    """Return each call's instruction count and result. This works only under the emulator.

    It has the signature of `time_calls`, but ignores `budget`.
    """
    with tempfile.TemporaryFile() as file:

        def counted(function: Callable[[Any], Any], item: Any) -> tuple[int, Any]:
            before = os.pread(file.fileno(), 8, COUNTER_OFFSET)
            result = function(item)
            after = os.pread(file.fileno(), 8, COUNTER_OFFSET)
            return int.from_bytes(after, "little") - int.from_bytes(before, "little"), result

        overhead = min(counted(id, None)[0] for _ in range(3))
        outcomes = [counted(call, item) for item in items]
    return [count - overhead for count, _ in outcomes], [result for _, result in outcomes]
