"""How many threads a batch gets. The clock is simulated, so nothing here is timed."""

import threading

import pytest

from edgeclf.runtime import threads


@pytest.mark.parametrize(
    ("seconds", "texts", "cores", "expected"),
    [(5e-6, 2000, 4, 1), (2e-4, 2000, 4, 3), (2e-4, 2000, 1, 1), (2e-4, 10, 4, 1), (1e-2, 2, 4, 2)],
)
def test_threads_are_used_only_where_they_pay(monkeypatch, seconds, texts, cores, expected):
    clock, shares = threading.local(), []

    def run(items):
        shares.append(len(items))
        clock.now = getattr(clock, "now", 0) + seconds * len(items)
        return [-item for item in items]

    monkeypatch.setattr(threads, "thread_time", lambda: getattr(clock, "now", 0))
    monkeypatch.setattr(threads, "_usable_cores", lambda: cores)
    pool, items = threads.Threads(3), list(range(texts))
    for _ in range(2):
        shares.clear()
        assert list(pool.map(run, items)) == [-item for item in items]
    assert len(shares) == expected
