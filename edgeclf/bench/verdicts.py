"""What follows from the figures: the limits that were missed, and the file to ship."""

from collections.abc import Sequence

from edgeclf.bench.options import BenchOptions
from edgeclf.bench.report import BundleReport, Recommendation, VariantReport
from edgeclf.metrics.reference import Limits

_AS_FAST = 1.1  # within this factor, noise could reverse the order

Candidate = tuple[BundleReport, VariantReport]


def misses(reports: Sequence[BundleReport], options: BenchOptions) -> list[str]:
    found = []
    for report in reports:
        for variant in (each for each in report.variants if each.shipped):
            drop, subject = variant.scores.drop, f"{report.bundle} on {report.device}: {variant.name}"
            if drop and options.max_drop is not None and drop.points > options.max_drop:
                found.append(f"{subject} loses {drop} points (--max-drop {options.max_drop:g}).")
            if not report.throttled and _too_slow(variant, options) and variant.text_in_us:
                p99 = variant.text_in_us.p99 / 1000
                found.append(f"{subject} takes {p99:.3f} ms at p99 (--max-latency {options.max_latency:g}).")
    return found


def unfit_for_gate(reports: Sequence[BundleReport], options: BenchOptions) -> list[str]:
    found = []
    for report in reports:
        if options.max_latency is not None and report.throttled:
            found.append(f"--max-latency cannot be judged: {report.device} was throttled.")
        if (options.max_latency, options.max_drop) != (None, None) and not any(
            each.shipped for each in report.variants
        ):
            found.append(
                f"The limits cannot be judged: no model file of {report.bundle} ran on {report.device}."
            )
    return list(dict.fromkeys(found))


def _too_slow(variant: VariantReport, options: BenchOptions) -> bool:
    limit, latency = options.max_latency, variant.text_in_us
    return limit is not None and latency is not None and latency.p99 > 1000 * limit


def _keeps_accuracy(variant: VariantReport, options: BenchOptions) -> bool:
    """In a small sample one text is a whole point, so without --max-drop a loss must also be beyond noise."""
    scores = variant.scores
    if scores.drop is None:
        return scores.agreement >= min(Limits.min_agreement, 100 - 200 / scores.rows)
    if options.max_drop is not None:
        return scores.drop.points <= options.max_drop
    return scores.drop.points <= Limits.max_drop or scores.drop.low <= 0


def recommend(reports: Sequence[BundleReport], options: BenchOptions) -> list[Recommendation]:
    """For each device, the fastest file within the limits; of those about as fast, the smallest."""
    found = []
    for device in dict.fromkeys(report.device for report in reports):
        files = [
            (report, each)
            for report in reports
            if report.device == device
            for each in report.variants
            if each.file
        ]
        fit = [
            pair for pair in files if _keeps_accuracy(pair[1], options) and not _too_slow(pair[1], options)
        ]
        if fit := _of_best_bundles(
            fit, Limits.max_drop if options.max_drop is None else max(options.max_drop, 0)
        ):
            fastest = min(variant.cost for _, variant in fit)
            quick = [pair for pair in fit if pair[1].cost <= _AS_FAST * fastest]
            report, variant = min(quick, key=lambda pair: pair[1].size_bytes)
            reason = _reason(report, variant, variant.cost == fastest)
            found.append(Recommendation(device, report.bundle, variant.name, str(variant.file), reason))
    return found


def _of_best_bundles(candidates: list[Candidate], points: float) -> list[Candidate]:
    """Bundles may hold different models. A quick one does not win if it is a less accurate model."""
    accuracies = [report.variants[0].scores.accuracy or 0 for report, _ in candidates]
    return [
        pair for pair, each in zip(candidates, accuracies, strict=True) if each >= max(accuracies) - points
    ]


def _reason(report: BundleReport, variant: VariantReport, is_fastest: bool) -> str:
    speed = "needs the fewest instructions" if variant.emulation else "is the fastest"
    if not is_fastest:
        speed = f"is the smallest within {_AS_FAST - 1:.0%} of the " + (
            "fewest instructions" if variant.emulation else "fastest"
        )
    scores = variant.scores
    kept = f"keeps {scores.agreement:.1f}% of the labels of {report.reference}"
    kept = f"is {scores.accuracy:.1f}% accurate and {kept}" if scores.accuracy is not None else kept
    how = report.method + (", throttled" if report.throttled else "")
    return f"It {speed}, {kept} ({scores.rows:,} texts, {how})."
