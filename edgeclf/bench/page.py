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

_SHOWN_CHARACTERS = 600


def _confusions(result: BenchReport, report: BundleReport) -> dict[str, Array]:
    """Return the confusion matrices of the reference and the shipped files, the recommended one last."""
    chosen = {(each.device, each.bundle): each.variant for each in result.recommendations}
    recommended = chosen.get((report.device, report.bundle))
    return {
        each.name: np.array(each.confusion)
        for each in sorted(report.variants, key=lambda each: each.name == recommended)
        if each.confusion and (each.shipped or each.name in (report.reference, recommended))
    }


def _change_rows(report: BundleReport, variant: VariantReport) -> list[Row]:
    """Return a table of the texts whose label differs between the reference and the variant."""
    return [
        {
            "text": each.text[:_SHOWN_CHARACTERS] + "…" * (len(each.text) > _SHOWN_CHARACTERS),
            report.reference: each.before,
            variant.name: each.after,
            "true label": each.truth or "-",
        }
        for each in variant.details.changes
    ]


def render_page(result: BenchReport) -> str:
    """Return the report as a self-contained HTML page."""
    devices: dict[str, list[BundleReport]] = {}
    for report in result.bundles:
        devices.setdefault(report.device, []).append(report)
    overview = [*map(charts.accuracy_against_latency, devices.values()), charts.sizes(result.bundles)]
    return render(
        "bench.html",
        result=result,
        devices=devices,
        slimmed={each.bundle: each.slim for each in result.bundles if each.slim},
        overview_charts=overview,
        confusions=partial(_confusions, result),
        change_rows=_change_rows,
        charts=charts,
        tables=tables,
        slimming=export_tables,
        size=size,
    )
