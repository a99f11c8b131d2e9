"""Dead-code elimination for a list of graph operators."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Operator = TypeVar("Operator")


def live_operators(
    operators: Sequence[Operator], outputs: Iterable[Any], ends: Callable[[Operator], tuple[Any, Any]]
) -> list[Operator]:
    """Return the operators that `outputs` depend on, in execution order.

    `ends` returns an operator's inputs and outputs.
    """
    needed, kept = set(outputs), []
    for operator in reversed(operators):
        reads, writes = ends(operator)
        if needed.intersection(writes):
            needed.update(reads)
            kept.append(operator)
    return kept[::-1]
