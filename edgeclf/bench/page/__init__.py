"""A bench report as one HTML page that needs no other file. All text from users is escaped."""

import numpy as np

from edgeclf.bench.page import charts
from edgeclf.bench.page.parts import by_class, document, folded, images, table, tag
from edgeclf.bench.report import BenchReport, BundleReport, VariantReport
from edgeclf.bench.wording import OVERVIEW, instructions, overview, remarks, text_in
from edgeclf.slimming.record import LAYER_HEADER, SlimRecord
from edgeclf.units import micros, size

_SHOWN_CHARACTERS = 600


def _recommendation(result: BenchReport, device: str) -> str:
    found = next((each for each in result.recommendations if each.device == device), None)
    if found is None:
        verdict = tag("p", "No model file keeps the limits here.")
        return f'<div class="card bad">{tag("h3", device)}{verdict}</div>'
    report = next(each for each in result.bundles if (each.device, each.bundle) == (device, found.bundle))
    variant = next(each for each in report.variants if each.name == found.variant)
    time = f"{text_in(variant)} us a text, {'estimated' if variant.emulation else 'measured'}"
    parts = [
        tag("h3", device),
        tag("p", f"{found.bundle}/{found.file}", "file"),
        tag("p", f"{variant.name}, {size(variant.size_bytes)}, {time}"),
        tag("p", found.reason, "quiet"),
    ]
    return f'<div class="card{" bad" * report.throttled}">{"".join(parts)}</div>'


def _tail(variant: VariantReport) -> str:
    if variant.emulation:
        return instructions(variant.emulation.text_in_instructions)
    return micros(variant.text_in_us.p99) if variant.text_in_us else "-"


def _classes(report: BundleReport, recommended: str | None) -> str:
    """Accuracy by class of the reference and the files to ship, and the recommended file's matrix."""
    shown = [
        each
        for each in report.variants
        if each.confusion and (each.shipped or each.name in (report.reference, recommended))
    ]
    shown.sort(key=lambda each: each.name == recommended)  # the last one's matrix is drawn
    return by_class({each.name: np.array(each.confusion) for each in shown}, report.labels) if shown else ""


def _changes(report: BundleReport, variant: VariantReport) -> str:
    details = variant.details
    title = f"{variant.name} changes the label of {details.change_count:,} of {report.rows:,} texts"
    if not details.changes:
        return tag("p", f"{title}.", "quiet")
    rows = [
        [
            each.text[:_SHOWN_CHARACTERS] + "…" * (len(each.text) > _SHOWN_CHARACTERS),
            each.before,
            each.after,
            each.truth or "-",
        ]
        for each in details.changes
    ]
    more = f"; the first {len(rows)}" if details.change_count > len(rows) else ""
    return folded(title + more, table(["text", report.reference, variant.name, "true label"], rows, "texts"))


def _section(result: BenchReport, report: BundleReport) -> str:
    recommended = {(each.device, each.bundle): each.variant for each in result.recommendations}
    rows = [[each.name, *overview(report, each), _tail(each)] for each in report.variants]
    return "".join(
        [
            tag("h3", f"{report.bundle} on {report.device}"),
            *(tag("p", line, "quiet") for line in remarks(report)),
            table(["variant", *OVERVIEW, "instructions" if report.method == "emulated" else "p99, us"], rows),
            images(charts.distribution(report), charts.by_length(report)),
            _classes(report, recommended.get((report.device, report.bundle))),
            *(_changes(report, each) for each in report.variants if each.shipped),
        ]
    )


def _slimming(bundle: str, record: SlimRecord) -> str:
    parts = [tag("h2", f"Slimming {bundle}"), *(tag("p", line) for line in record.summary())]
    parts += [table(LAYER_HEADER, record.rows())] if record.layers else []
    if record.candidates:
        measures = ["accuracy"] * (record.original_accuracy is not None) + ["agreement"]
        parts.append(images(*(charts.candidates(record, measure) for measure in measures)))
    return "".join(parts)


def render_page(result: BenchReport) -> str:
    devices = {
        each.device: [other for other in result.bundles if other.device == each.device]
        for each in result.bundles
    }
    slimmed = {each.bundle: each.slim for each in result.bundles if each.slim}
    body = [
        tag("h1", "Which file do I ship?"),
        *(tag("p", problem, "card bad") for problem in result.failures + result.misses),
        f'<div class="cards">{"".join(_recommendation(result, device) for device in devices)}</div>',
        tag("h2", "Accuracy, latency and size"),
        images(*map(charts.accuracy_against_latency, devices.values()), charts.sizes(result.bundles)),
        *map(_slimming, slimmed, slimmed.values()),
        tag("h2", "Each bundle on each device"),
        *(_section(result, report) for report in result.bundles),
        tag("p", "Written by edgeclf bench. This page holds some of the texts that it was run on.", "quiet"),
    ]
    return document("edgeclf bench", body)
