"""Measures the search's candidates: their cost, and their scores on the real runtimes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from edgeclf.network import Network
from edgeclf.optimize.quantize.calibration import calibrate
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.optimize.slim.acceptance import Trial, TrialResult
from edgeclf.optimize.slim.cost import Cost, typical_rows
from edgeclf.optimize.slim.record import Candidate
from edgeclf.optimize.slim.task import FileFormat, SlimTask
from edgeclf.runtime.arrays import Array

_QUICK_ROWS = 1000
# In standard deviations: nine in ten candidates that barely pass the search then pass acceptance too.
_SAFETY_MARGIN = 1.3


@dataclass
class Checker:
    """Measures the cost and the error of folded networks, and keeps a record of the candidates."""

    task: SlimTask
    calibration_ids: Array
    trial: Trial
    candidates: list[Candidate] = field(default_factory=list)
    last_misses: list[str] = field(default_factory=list)

    @property
    def allowed(self) -> float:
        """The fraction of the predicted labels that may change."""
        limits = self.trial.limits
        allowed = 100 - limits.min_agreement
        # About half of the changed labels were wrong before, so accuracy drops by less than agreement.
        return (allowed if self.trial.reference.truth is None else min(allowed, 4 * limits.max_drop)) / 100

    @cached_property
    def _typical(self) -> Array:
        return typical_rows(self.calibration_ids)

    @cached_property
    def _original(self) -> Cost:
        return self.task.cost(self.task.network, self._typical)

    def cost(self, network: Network) -> float:
        """Return the cost as a fraction of the original model's."""
        return self.task.cost(network, self._typical).relative_to(self._original)

    def percentages(self, network: Network) -> tuple[float, float]:
        """Return the work and the size, as percentages of the original model's."""
        cost = self.task.cost(network, self._typical)
        return 100 * cost.work / self._original.work, 100 * cost.size / self._original.size

    def error(self, network: Network) -> float:
        """Return how far the scores move, which is a fast and smooth proxy for disagreement."""
        rows = self.trial.shuffled[:_QUICK_ROWS]
        return rows.task.distance(rows.scores, self.task.float_scores(network, rows.ids))

    def quantized(self, network: Network, formats: Sequence[FileFormat]) -> list[Network]:
        """Return the network as it is quantized for each format."""
        calibration = calibrate(network, self.calibration_ids)
        plans = [format.plan(network, self.task.mode, self.task.target) for format in formats]
        return [quantize(network, plan, calibration) for plan in plans]

    def run_trial(
        self, trial: Trial, network: Network, formats: Sequence[FileFormat], caution: float = 0
    ) -> TrialResult:
        """Quantize the network for each format, and return the worst of their results on their runtimes."""
        files = zip(formats, self.quantized(network, formats), strict=True)
        results = [trial.judge(format.run(format.write(each), trial.ids), caution) for format, each in files]
        return max(results, key=lambda each: (len(each.misses), -each.bounds.agreement_at_least))

    def passes(self, network: Network) -> bool:
        """Check a candidate in every format, record it, and return whether it meets the limits."""
        result = self.run_trial(self.trial, network, self.task.formats, _SAFETY_MARGIN)
        work, size = self.percentages(network)
        agreements = (result.agreement, result.shuffled_agreement)
        self.candidates.append(Candidate(work, size, *agreements, result.accuracy, passed=not result.misses))
        self.last_misses = result.misses
        return not result.misses
