"""Measures every bundle on every device. A device that fails does not discard the others' results."""

from subprocess import TimeoutExpired
from threading import Thread

from edgeclf.bench.assessment import missed_limits, recommend, uncheckable_limits
from edgeclf.bench.inputs import prepare_inputs
from edgeclf.bench.measure import measure
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.places.choice import PlannedDevice, plan_devices
from edgeclf.bench.report import BenchReport, BundleReport
from edgeclf.bench.staleness import refuse_if_stale
from edgeclf.data import read_data
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Progress, prefixed


def run(options: BenchOptions, progress: Progress) -> BenchReport:
    """Check the options and the bundles, measure on each device, and return the combined report."""
    devices = plan_devices(options, progress)
    bundles = [Bundle(folder) for folder in options.bundles]
    for bundle in bundles:
        refuse_if_stale(bundle)
    data = read_data(options, all(each.rule.task is TaskName.MULTI_LABEL for each in bundles))
    if options.max_drop is not None and not (data and data.labels):
        raise EdgeclfError("--max-drop needs labelled texts. Pass --data with a file that has labels.")
    work = [(bundle, prepare_inputs(bundle, data, options.limit, options.none_label)) for bundle in bundles]
    results: dict[PlannedDevice, list[BundleReport]] = {device: [] for device in devices}
    # A device counts as failed until it finishes, so that a crashed thread is reported too.
    errors = {device: f"{device.name} ended without results." for device in devices}

    def measure_on(device: PlannedDevice) -> None:
        device_progress = prefixed(progress, device.name)
        try:
            with device.open() as place:
                for bundle, inputs in work:
                    results[device].append(measure(place, bundle, inputs, options, device_progress))
            del errors[device]
        except EdgeclfError as error:
            errors[device] = str(error)
        except (OSError, TimeoutExpired) as error:
            errors[device] = f"Cannot measure {device.name}: {error}"

    # Remote boards run in parallel. This machine goes last, so that it is idle while it is timed.
    threads = [Thread(target=measure_on, args=[each], daemon=True) for each in devices if each.remote]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for device in devices:
        if not device.remote:
            measure_on(device)

    reports = [report for device in devices for report in results[device]]
    if not reports:
        raise EdgeclfError("\n".join(errors.values()))
    if options.host and not threads:
        reports[0].notes.append("--host was ignored. To measure it, add --device pi or another board.")
    return BenchReport(
        device=" + ".join(dict.fromkeys(report.device for report in reports)),
        machine=" + ".join(dict.fromkeys(report.machine for report in reports)),
        method=" + ".join(dict.fromkeys(report.method for report in reports)),
        bundles=reports,
        recommendations=recommend(reports, options),
        misses=missed_limits(reports, options),
        failures=[*errors.values(), *uncheckable_limits(reports, options)],
    )
