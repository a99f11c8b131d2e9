"""Removes the operators of a graph whose results nothing reads."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Operator = TypeVar("Operator")


def live_operators(
    operators: Sequence[Operator], outputs: Iterable[Any], ends: Callable[[Operator], tuple[Any, Any]]
) -> list[Operator]:
    """Return those that `outputs` depend on, in running order. `ends` gives one's inputs and outputs."""
    needed, kept = set(outputs), []
    for operator in reversed(operators):
        reads, writes = ends(operator)
        if needed.intersection(writes):
            needed.update(reads)
            kept.append(operator)
    return kept[::-1]
