"""Figures in words, the same in the terminal and on the page."""

from dataclasses import astuple

from edgeclf.bench.report import BundleReport, State, VariantReport
from edgeclf.units import micros, percent, size

OVERVIEW = ("texts", "accuracy", "macro-F1", "drop, points (95%)", "agreement", "size", "text in, us", "how")


def overview(report: BundleReport, variant: VariantReport) -> list[str]:
    scores = variant.scores
    drop = "reference" if variant.name == report.reference else str(scores.drop or "-")
    figures = [percent(scores.accuracy), percent(scores.macro_f1), drop, percent(scores.agreement)]
    return [f"{report.rows:,}", *figures, size(variant.size_bytes), text_in(variant), _how(report)]


def _how(report: BundleReport) -> str:
    if report.method == "emulated":
        return "emulated; time estimated"
    return "measured; THROTTLED" if report.throttled else "measured"


def text_in(variant: VariantReport) -> str:
    """The mean in microseconds: as measured, or the estimated range."""
    if variant.emulation:
        low, high = (float(f"{each:.2g}") for each in variant.emulation.estimated_text_in_us)
        return f"{low:,g} to {high:,.0f}"
    return micros(variant.cost)


def instructions(count: float) -> str:
    return f"{count / 1e6:,.2f} M" if count >= 1e6 else f"{count / 1e3:,.0f} k"


def _sensors(state: State | None) -> str:
    forms = ("governor {}", "{:.0f} C", "throttle flags {:#x}")
    values = astuple(state) if state else ()
    return ", ".join(
        form.format(value) for form, value in zip(forms, values, strict=False) if value is not None
    )


def remarks(report: BundleReport) -> list[str]:
    runtimes = ", ".join(dict.fromkeys(each.runtime for each in report.variants))
    lines = [f"{report.device}: {report.method} on {report.machine}; {runtimes}"]
    if _sensors(report.before):
        lines.append(f"Before: {_sensors(report.before)}. After: {_sensors(report.after)}.")
    return [*lines, *(f"Skipped {name}: {reason}" for name, reason in report.skipped.items()), *report.notes]
