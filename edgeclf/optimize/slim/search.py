"""Searches for the cheapest network that meets the limits.

It builds greedy paths of ever narrower networks, and bisects along each path.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edgeclf.network import Network
from edgeclf.network.layers import IDS, Recurrent
from edgeclf.optimize.slim.checker import Checker
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.factoring import refold
from edgeclf.optimize.slim.pruning import Pruner, Widths
from edgeclf.optimize.slim.refit import refit
from edgeclf.support.progress import Detail, Progress

_MAX_COST = 0.9  # a candidate must cost less than this fraction of the original
# As multiples of the allowed disagreement: the most error that a refit can repair, and one that needs none.
_MAX_ERROR, _SMALL_ERROR = 2.5, 0.25
_LEFT_BY_REFIT = 0.35  # of a pruned recurrent layer's error; for other layers, most of the error remains
_MAX_COST_RATIO = 0.97  # a candidate must cost less than this fraction of the previous one


@dataclass(frozen=True)
class _Point:
    """A choice of widths, with its relative cost and its estimated error."""

    widths: Widths
    cost: float
    error: float


def _smaller_widths(width: int) -> list[int]:
    """Return the widths to try below `width`, largest first.

    They are the powers of two and the numbers halfway between them, which fill vector registers.
    """
    widths = {factor << power for factor in (1, 3) for power in range(width.bit_length())}
    return sorted((each for each in widths if each < width), reverse=True)


def _errors_by_width(pruner: Pruner, group: str, checker: Checker) -> dict[int, float]:
    """Return, by width, the error from pruning only `group`, for the widths that a refit could repair."""
    left = _LEFT_BY_REFIT if group != IDS and isinstance(pruner.network[group], Recurrent) else 1
    errors, failures = {pruner.widths[group]: 0.0}, 0
    for width in _smaller_widths(pruner.widths[group]):
        error = left * checker.error(refold(pruner.prune({group: width})))
        if error <= _MAX_ERROR * checker.allowed:
            errors[width] = error
        elif (failures := failures + 1) == 2:  # a recurrent layer can be unstable at just one width
            break
    return errors


def _path(
    pruner: Pruner, errors: dict[str, dict[int, float]], start: Widths, checker: Checker
) -> Iterator[_Point]:
    """Yield ever narrower points, each saving the most cost for the error that it adds.

    The errors of different groups are assumed to be independent.
    """

    def point(widths: Widths) -> _Point:
        error = math.hypot(*(errors[group][width] for group, width in widths.items()))
        return _Point(widths, checker.cost(refold(pruner.prune(widths))), error)

    def gain(step: _Point) -> float:
        added = max(step.error**2 - here.error**2, 0) + (checker.allowed / 20) ** 2
        return math.log(here.cost / step.cost) / added

    here, max_error = point(start), _MAX_ERROR * checker.allowed
    while True:
        narrower = [
            point({**here.widths, group: width})
            for group, widths in errors.items()
            for width in widths
            if width < here.widths[group]
        ]
        steps = [each for each in narrower if each.cost < here.cost and each.error <= max_error]
        if not steps:
            return
        yield (here := max(steps, key=gain))


def _candidates(points: Iterable[_Point], ceiling: float) -> list[_Point]:
    """Return the points that cost less than `ceiling` and clearly less than the point kept before them."""
    kept: list[_Point] = []
    for point in points:
        if point.cost < (_MAX_COST_RATIO * kept[-1].cost if kept else ceiling):
            kept.append(point)
    return kept


def search(
    pruner: Pruner, examples: Examples, checker: Checker, trials: int, progress: Progress
) -> tuple[Network, Widths] | None:
    """Return the cheapest passing network, folded, and its widths, or None if no candidate passes.

    No new path is started after `trials` candidates.
    """
    errors, groups = {}, pruner.widths
    for number, group in enumerate(groups, 1):
        name = "the input sequence" if group == IDS else group
        progress(Detail(f"Slimming: pruning {name} ({number} of {len(groups)})"))
        errors[group] = _errors_by_width(pruner, group, checker)

    widths: Widths = groups
    best, ceiling, small_error = None, _MAX_COST, _SMALL_ERROR * checker.allowed
    while trials > 0 and (path := _candidates(_path(pruner, errors, widths, checker), ceiling)):
        low, high = 0, len(path)
        while low < high:
            # Refitting a wide network is slow and seldom needed, so try the points with a small error last.
            close = [at for at in range(low, high) if path[at].error <= small_error]
            middle = (max(close, default=low) + high) // 2
            if widths is not groups and not low:
                middle = 0  # a later path starts near the limits
            point, trials = path[middle], trials - 1
            progress(Detail(f"Slimming: refitting and checking a candidate at {point.cost:.0%} of the cost"))
            pruned = pruner.prune(point.widths)
            network = refold(refit(pruned, examples, lambda each: checker.error(refold(each)), small_error))
            if checker.passes(network):
                best, low = (network, point.widths), middle + 1
            else:
                high = middle
        if best is None or low == len(path):
            break
        # Rule out the step that failed, and start a new path, since other layers may still be prunable.
        widths, ceiling = best[1], _MAX_COST_RATIO * checker.cost(best[0])
        for group, width in path[low].widths.items():
            if width < widths[group]:
                errors[group] = {each: error for each, error in errors[group].items() if each > width}
    return best
