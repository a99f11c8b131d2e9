"""Renders a benchmark report as an HTML page, with `reports/templates/bench.html`."""

from functools import partial

import numpy as np

from edgeclf.bench import charts, tables
from edgeclf.bench.report import BenchReport, BundleReport, VariantReport
from edgeclf.reports import export_tables
from edgeclf.reports.html import render
from edgeclf.reports.tables import Row
from edgeclf.reports.units import size
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName

_SHOWN_CHARACTERS = 600


def _featured(result: BenchReport, report: BundleReport) -> list[VariantReport]:
    """Return the reference and the shipped files, with the recommended one last."""
    chosen = {(each.device, each.bundle): each.variant for each in result.recommendations}
    recommended = chosen.get((report.device, report.bundle))
    variants = sorted(report.variants, key=lambda each: (each.name == recommended, each.shipped))
    return [each for each in variants if each.shipped or each.name in (report.reference, recommended)]


def _confusions(variants: list[VariantReport]) -> dict[str, Array]:
    return {each.name: np.array(each.confusion) for each in variants if each.confusion}


def _shortened(text: str) -> str:
    return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)


def _change_rows(report: BundleReport, variant: VariantReport) -> list[Row]:
    """Return a table of the texts whose answer differs between the reference and the variant."""
    return [
        {
            "text": _shortened(each.text),
            report.reference: each.before,
            variant.name: each.after,
            "true label": each.truth or "-",
        }
        for each in variant.details.changes
    ]


def _mistake_rows(report: BundleReport, variant: VariantReport) -> list[Row]:
    has_scores = report.task is not TaskName.REGRESSION
    return [
        {"text": _shortened(each.text), "predicted": each.after, "true": each.truth or "-"}
        | ({"highest score": f"{each.score:.3f}"} if has_scores else {})
        for each in variant.details.worst_mistakes
    ]


def render_page(result: BenchReport) -> str:
    """Return the report as a self-contained HTML page."""
    devices: dict[str, list[BundleReport]] = {}
    for report in result.bundles:
        devices.setdefault(report.device, []).append(report)
    timed = [reports for reports in devices.values() if reports[0].variants[0].cost]
    overview = [*map(charts.accuracy_against_latency, timed), charts.sizes(result.bundles)]
    return render(
        "bench.html",
        result=result,
        devices=devices,
        slimmed={each.bundle: each for each in result.bundles if each.slim},
        overview_charts=overview,
        featured=partial(_featured, result),
        confusions=_confusions,
        mistake_rows=_mistake_rows,
        change_rows=_change_rows,
        charts=charts,
        tables=tables,
        slimming=export_tables,
        size=size,
    )
