"""The cheapest network that a judge lets pass: paths to ever narrower ones, and a bisection along each."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edgeclf.network import Network
from edgeclf.network.layers import IDS, Recurrent
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.factoring import refold
from edgeclf.optimize.slim.judge import Judge
from edgeclf.optimize.slim.narrowing import Narrowing, Widths
from edgeclf.optimize.slim.refit import refit
from edgeclf.support.progress import Detail, Progress

_WORTHWHILE = 0.9  # of the original's cost
# As multiples of the disagreement that is allowed: an error that no refit mends, and one that needs none.
_HOPELESS, _SMALL = 2.5, 0.25
_LEFT_BY_REFIT = 0.35  # of the error of a narrowed recurrence; of other errors, most is left
_LEAST_GAIN = 0.97  # from one candidate's cost to the next


@dataclass(frozen=True)
class _Point:
    widths: Widths
    cost: float
    error: float


def _ladder(width: int) -> list[int]:
    """Below `width`, falling: powers of two and the numbers halfway between, which fill vector registers."""
    rungs = {factor << power for factor in (1, 3) for power in range(width.bit_length())}
    return sorted((rung for rung in rungs if rung < width), reverse=True)


def _errors_alone(narrowing: Narrowing, group: str, judge: Judge) -> dict[int, float]:
    """By width, for as long as there is hope."""
    left = _LEFT_BY_REFIT if group != IDS and isinstance(narrowing.network[group], Recurrent) else 1
    errors, hopeless = {narrowing.widths[group]: 0.0}, 0
    for width in _ladder(narrowing.widths[group]):
        error = left * judge.error(refold(narrowing.narrowed({group: width})))
        if error <= _HOPELESS * judge.allowed:
            errors[width] = error
        elif (hopeless := hopeless + 1) == 2:  # once can be a recurrence that happens to be unstable
            break
    return errors


def _path(
    narrowing: Narrowing, errors: dict[str, dict[int, float]], start: Widths, judge: Judge
) -> Iterator[_Point]:
    """Each step is the one that saves most for the error that it adds. Errors add up as independent ones."""

    def point(widths: Widths) -> _Point:
        error = math.hypot(*(errors[group][width] for group, width in widths.items()))
        return _Point(widths, judge.cost(refold(narrowing.narrowed(widths))), error)

    def gain(step: _Point) -> float:
        added = max(step.error**2 - here.error**2, 0) + (judge.allowed / 20) ** 2
        return math.log(here.cost / step.cost) / added

    here = point(start)
    while True:
        narrower = [
            point({**here.widths, group: width})
            for group, widths in errors.items()
            for width in widths
            if width < here.widths[group]
        ]
        steps = [
            each for each in narrower if each.cost < here.cost and each.error <= _HOPELESS * judge.allowed
        ]
        if not steps:
            return
        yield (here := max(steps, key=gain))


def _candidates(points: Iterable[_Point], ceiling: float) -> list[_Point]:
    """Without those that save next to nothing."""
    kept: list[_Point] = []
    for point in points:
        if point.cost < (_LEAST_GAIN * kept[-1].cost if kept else ceiling):
            kept.append(point)
    return kept


def search(
    narrowing: Narrowing, examples: Examples, judge: Judge, trials: int, progress: Progress
) -> tuple[Network, Widths] | None:
    """The network comes back folded. After `trials` candidates, no new path is begun."""
    errors, groups = {}, narrowing.widths
    for number, group in enumerate(groups, 1):
        progress(
            Detail(f"Slimming: narrowing {'the text' if group == IDS else group} ({number} of {len(groups)})")
        )
        errors[group] = _errors_alone(narrowing, group, judge)

    widths: Widths = groups
    best, ceiling = None, _WORTHWHILE
    while trials > 0 and (path := _candidates(_path(narrowing, errors, widths, judge), ceiling)):
        low, high = 0, len(path)
        while low < high:
            # Refitting a wide network is slow and seldom needed, so those that are close enough come last.
            close = [at for at in range(low, high) if path[at].error <= _SMALL * judge.allowed]
            middle = (max(close, default=low) + high) // 2
            if widths is not groups and not low:
                middle = 0  # a later path starts near the limits
            point, trials = path[middle], trials - 1
            progress(Detail(f"Slimming: refitting and trying a candidate at {point.cost:.0%} of the cost"))
            narrow = narrowing.narrowed(point.widths)
            network = refold(
                refit(narrow, examples, lambda each: judge.error(refold(each)), _SMALL * judge.allowed)
            )
            if judge.passes(network, point.widths):
                best, low = (network, point.widths), middle + 1
            else:
                high = middle
        if best is None or low == len(path):
            break
        # The step that failed is ruled out. Another layer may still have something to spare.
        widths, ceiling = best[1], _LEAST_GAIN * judge.cost(best[0])
        for group, width in path[low].widths.items():
            if width < widths[group]:
                errors[group] = {each: error for each, error in errors[group].items() if each > width}
    return best
