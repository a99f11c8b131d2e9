"""Shares a batch among threads, but only where that is faster than one thread."""

import os
from collections.abc import Callable, Sequence
from time import thread_time
from typing import Any

# Python's lock changes hands around each call of a runtime, which costs more than a quick model's own work.
_MIN_SECONDS_PER_TEXT = 60e-6
_MIN_SECONDS_PER_THREAD = 2e-3  # several times the cost of starting one
_PROBED_TEXTS = 32


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    """Runs batches on up to `count` threads. How many follows from the time that the last batch took."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._seconds_per_text: float | None = None

    def map(self, run: Callable[[Any], Sequence[Any]], items: Any) -> Sequence[Any]:
        """Return `run(items)`, where `run` gives one result for each item of any slice of the items."""
        if self.count == 1:
            return run(items)
        if self._seconds_per_text is None and len(items) > _PROBED_TEXTS:
            return [*self._timed(run, items[:_PROBED_TEXTS]), *self.map(run, items[_PROBED_TEXTS:])]
        seconds = self._seconds_per_text or 0
        if 0 < seconds * len(items) < _MIN_SECONDS_PER_THREAD / 2:  # even reading the clock would show
            return run(items)
        count = min(self.count, len(items), int(seconds * len(items) / _MIN_SECONDS_PER_THREAD))
        if seconds < _MIN_SECONDS_PER_TEXT or (count := min(count, _usable_cores())) < 2:
            return self._timed(run, items)
        from concurrent.futures import ThreadPoolExecutor  # imported late, to keep start-up fast

        # Interleaving the items balances the work, even if the texts are sorted by length.
        results: list[Any] = [None] * len(items)
        with ThreadPoolExecutor(count - 1) as pool:
            others = [pool.submit(run, items[first::count]) for first in range(1, count)]
            results[::count] = self._timed(run, items[::count])
            for first, share in enumerate(others, 1):
                results[first::count] = share.result()
        return results

    def _timed(self, run: Callable[[Any], Sequence[Any]], items: Any) -> Sequence[Any]:
        start, results = thread_time(), run(items)
        self._seconds_per_text = (thread_time() - start) / len(items)
        return results
