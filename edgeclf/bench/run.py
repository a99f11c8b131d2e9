"""Every bundle on every device. One that fails does not lose the others' results."""

import threading
from subprocess import TimeoutExpired

from edgeclf.bench.inputs import Inputs, prepare_inputs
from edgeclf.bench.measure import measure
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.places.choice import Visit, plan_visits
from edgeclf.bench.report import BenchReport, BundleReport
from edgeclf.bench.staleness import refuse_if_stale
from edgeclf.bench.verdicts import misses, recommend, unfit_for_gate
from edgeclf.data import read_data
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Progress, prefixed


def run(options: BenchOptions, progress: Progress) -> BenchReport:
    visits = plan_visits(options, progress)
    bundles = [Bundle(folder) for folder in options.bundles]
    for bundle in bundles:
        refuse_if_stale(bundle)
    data = read_data(options)
    if options.max_drop is not None and not (data and data.labels):
        raise EdgeclfError("--max-drop needs --data with labels.")
    work = [(bundle, prepare_inputs(bundle, data, options.limit)) for bundle in bundles]
    outcomes = [_Outcome(visit, work, options, progress) for visit in visits]
    # The hosts all at once. This machine only after them, so that it is idle when it is timed.
    threads = [threading.Thread(target=each.fill, daemon=True) for each in outcomes if each.visit.remote]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for outcome in outcomes:
        if not outcome.visit.remote:
            outcome.fill()

    reports = [report for outcome in outcomes for report in outcome.reports]
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    if not reports:
        raise EdgeclfError("\n".join(failures))
    if options.host and not threads:
        reports[0].notes.append("--host is measured only with --device pi, or another board.")
    device, machine, method = (
        " + ".join(dict.fromkeys(getattr(report, key) for report in reports))
        for key in ("device", "machine", "method")
    )
    return BenchReport(
        device,
        machine,
        method,
        reports,
        recommend(reports, options),
        misses(reports, options),
        failures + unfit_for_gate(reports, options),
    )


class _Outcome:
    def __init__(
        self, visit: Visit, work: list[tuple[Bundle, Inputs]], options: BenchOptions, progress: Progress
    ) -> None:
        self.visit, self._work, self._options, self._progress = (
            visit,
            work,
            options,
            prefixed(progress, visit.device),
        )
        self.reports: list[BundleReport] = []
        self.failure: str | None = f"{visit.device} ended without results."

    def fill(self) -> None:
        try:
            with self.visit.open() as place:
                for bundle, inputs in self._work:
                    self.reports.append(measure(place, bundle, inputs, self._options, self._progress))
            self.failure = None
        except EdgeclfError as error:
            self.failure = str(error)
        except (OSError, TimeoutExpired) as error:
            self.failure = f"Cannot measure {self.visit.device}: {error}"
