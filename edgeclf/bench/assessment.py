"""Checks the measurements against --max-drop and --max-latency, and recommends a file for each device."""

from collections.abc import Sequence

from edgeclf.bench.options import BenchOptions
from edgeclf.bench.report import BundleReport, Recommendation, VariantReport
from edgeclf.metrics.comparison import Limits
from edgeclf.reports.measures import main_measure
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.tasks import TASKS

NOISE_FACTOR = 1.1  # latencies within this factor of each other count as a tie

Candidate = tuple[BundleReport, VariantReport]


def missed_limits(reports: Sequence[BundleReport], options: BenchOptions) -> list[str]:
    """Return a sentence for each limit that a shipped file misses."""
    found = []
    for report in reports:
        measure = next(iter(TASKS[report.task].measures))
        for variant in (each for each in report.variants if each.shipped):
            drop, name = variant.scores.drop, f"{report.bundle} on {report.device}: {variant.name}"
            if drop and options.max_drop is not None and drop.points > options.max_drop:
                found.append(f"{name} loses {drop} points of {measure} (--max-drop {options.max_drop:g}).")
            if not report.throttled and _too_slow(variant, options) and variant.text_in_us:
                p99 = variant.text_in_us.p99 / 1000
                found.append(f"{name} needs {p99:.3f} ms at p99 (--max-latency {options.max_latency:g}).")
    return found


def uncheckable_limits(reports: Sequence[BundleReport], options: BenchOptions) -> list[str]:
    """Return a sentence for each device whose measurements cannot be checked against a given limit."""
    has_limits = options.max_latency is not None or options.max_drop is not None
    found = []
    for report in reports:
        if options.max_latency is not None and report.throttled:
            found.append(f"Cannot check --max-latency: heat or low voltage throttled {report.device}.")
        if has_limits and not any(each.shipped for each in report.variants):
            found.append(f"Cannot check the limits: no model file of {report.bundle} ran on {report.device}.")
    return list(dict.fromkeys(found))


def _too_slow(variant: VariantReport, options: BenchOptions) -> bool:
    limit, latency = options.max_latency, variant.text_in_us
    return limit is not None and latency is not None and latency.p99 > 1000 * limit


def _keeps_accuracy(variant: VariantReport, options: BenchOptions) -> bool:
    """Return whether the variant is accurate enough to recommend.

    In a small sample, one text can be a whole point. So without --max-drop, a drop counts only if it is
    statistically significant, and on unlabelled data two texts may always disagree.
    """
    scores = variant.scores
    if scores.drop is None:
        return scores.agreement >= min(Limits.min_agreement, 100 - 200 / scores.rows)
    if options.max_drop is not None:
        return scores.drop.points <= options.max_drop
    return scores.drop.points <= Limits.max_drop or scores.drop.low <= 0


def _is_eligible(variant: VariantReport, options: BenchOptions) -> bool:
    """Return whether the variant is a file in the bundle that meets the limits."""
    return bool(variant.file) and _keeps_accuracy(variant, options) and not _too_slow(variant, options)


def _from_accurate_bundles(candidates: list[Candidate], options: BenchOptions) -> list[Candidate]:
    """Return the candidates whose original model is about as accurate as the best one.

    Bundles may hold different models, and a fast one must not win by being less accurate.
    """
    tolerance = Limits.max_drop if options.max_drop is None else max(options.max_drop, 0)
    accuracies = [report.variants[0].scores.quality or 0 for report, _ in candidates]
    lowest = max(accuracies, default=0) - tolerance
    return [pair for pair, accuracy in zip(candidates, accuracies, strict=True) if accuracy >= lowest]


def recommend(reports: Sequence[BundleReport], options: BenchOptions) -> list[Recommendation]:
    """Return the fastest file within the limits for each device. On a tie, the smallest file wins."""
    found = []
    for device in dict.fromkeys(report.device for report in reports):
        pairs = [(report, each) for report in reports if report.device == device for each in report.variants]
        eligible = [(report, variant) for report, variant in pairs if _is_eligible(variant, options)]
        if candidates := _from_accurate_bundles(eligible, options):
            fastest = min(variant.cost for _, variant in candidates)
            tied = [pair for pair in candidates if pair[1].cost <= NOISE_FACTOR * fastest]
            report, variant = min(tied, key=lambda pair: pair[1].size_bytes)
            reason = _reason(report, variant, variant.cost == fastest)
            found.append(Recommendation(device, report.bundle, variant.name, str(variant.file), reason))
    return found


def _reason(report: BundleReport, variant: VariantReport, is_fastest: bool) -> str:
    best = "the file with the fewest instructions" if variant.emulation else "the fastest file"
    speed = best if is_fastest else f"the smallest file within {NOISE_FACTOR - 1:.0%} of {best}"
    if not variant.cost:
        speed = "the smallest file, and speed was not measured"
    scores = variant.scores
    ((measure, value),) = main_measure(report.task, scores).items()
    accuracy = "" if scores.quality is None else f"reaches {measure} {value} and "
    agreement = f"agrees with {report.reference} on {scores.agreement:.1f}% of {scores.rows:,} texts"
    method = report.method + (", throttled" if report.throttled else "")
    advice = "" if variant.shipped else " For Classifier to use this file, export with --quantize none."
    if variant.format == C_FORMAT and variant.shipped:
        advice = ' Compile it into your app, or pass backend="c" to Classifier.load.'
    return f"It is {speed} ({method}). It {accuracy}{agreement}.{advice}"
