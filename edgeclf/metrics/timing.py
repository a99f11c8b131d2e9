"""The one loop that times calls. Export, bench and the stock comparison all use it."""

import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")

COUNTER_OFFSET = 1_234_567  # reading there makes the emulator's plugin give its count

_WARM_UP_CALLS = 5


@dataclass(frozen=True)
class Latency:
    """In microseconds."""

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
    """The seconds that each call took and what it returned, after a warm-up. Stops after `budget` seconds."""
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
    """As `time_calls`, under the emulator: instructions instead of seconds, and for all of the items."""
    with tempfile.TemporaryFile() as file:

        def counted(function: Callable[[Any], Any], item: Any) -> tuple[int, Any]:
            before = os.pread(file.fileno(), 8, COUNTER_OFFSET)
            result = function(item)
            after = os.pread(file.fileno(), 8, COUNTER_OFFSET)
            return int.from_bytes(after, "little") - int.from_bytes(before, "little"), result

        overhead = min(counted(id, None)[0] for _ in range(3))
        outcomes = [counted(call, item) for item in items]
    return [count - overhead for count, _ in outcomes], [result for _, result in outcomes]
