"""A bench report as one HTML page that needs no other file. All text from users is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np

from edgeclf.bench.page import charts
from edgeclf.bench.report import BenchReport, BundleReport, VariantReport
from edgeclf.bench.wording import OVERVIEW, instructions, overview, remarks, text_in
from edgeclf.slimming.record import LAYER_HEADER, SlimRecord
from edgeclf.units import micros, percent, size

_SHOWN_CHARACTERS = 600
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _tag(name: str, text: str, kind: str = "") -> str:
    return f'<{name} class="{kind}">{escape(text)}</{name}>' if kind else f"<{name}>{escape(text)}</{name}>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "figures") -> str:
    head = "".join(_tag("th", cell) for cell in header)
    body = "".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<div class="scrolls"><table class="{kind}"><tr>{head}</tr>{body}</table></div>'


def _images(*images: charts.Image) -> str:
    tags = (f'<img src="{each.source}" alt="{escape(each.title)}">' for each in images)
    return f'<div class="charts">{"".join(tags)}</div>'


def _folded(title: str, content: str) -> str:
    return f"<details>{_tag('summary', title)}{content}</details>"


def _recommendation(result: BenchReport, device: str) -> str:
    found = next((each for each in result.recommendations if each.device == device), None)
    if found is None:
        verdict = _tag("p", "No model file keeps the limits here.")
        return f'<div class="card bad">{_tag("h3", device)}{verdict}</div>'
    report = next(each for each in result.bundles if (each.device, each.bundle) == (device, found.bundle))
    variant = next(each for each in report.variants if each.name == found.variant)
    time = f"{text_in(variant)} us a text, {'estimated' if variant.emulation else 'measured'}"
    parts = [
        _tag("h3", device),
        _tag("p", f"{found.bundle}/{found.file}", "file"),
        _tag("p", f"{variant.name}, {size(variant.size_bytes)}, {time}"),
        _tag("p", found.reason, "quiet"),
    ]
    return f'<div class="card{" bad" * report.throttled}">{"".join(parts)}</div>'


def _tail(variant: VariantReport) -> str:
    if variant.emulation:
        return instructions(variant.emulation.text_in_instructions)
    return micros(variant.text_in_us.p99) if variant.text_in_us else "-"


def _recalls(variant: VariantReport) -> list[str]:
    counts = np.array(variant.confusion)
    return [
        percent(100 * right / rows if rows else None)
        for right, rows in zip(counts.diagonal(), counts.sum(axis=1), strict=True)
    ]


def _classes(report: BundleReport) -> str:
    """For the reference beside the files that would ship."""
    shown = [
        each for each in report.variants if each.confusion and (each.shipped or each.name == report.reference)
    ]
    if not shown:
        return ""
    texts = [f"{count:,}" for count in np.sum(shown[0].confusion or [], axis=1)]
    rows = zip(report.labels, texts, *map(_recalls, shown), strict=True)
    table = _table(["class", "texts", *(each.name for each in shown)], rows)
    matrix = charts.confusion_matrix(
        np.array(shown[-1].confusion), report.labels, f"Confusion matrix of {shown[-1].name}"
    )
    recalls = charts.class_accuracy({each.name: np.array(each.confusion) for each in shown}, report.labels)
    return _images(recalls, matrix) + _folded("Accuracy by class, as a table", table)


def _changes(report: BundleReport, variant: VariantReport) -> str:
    details = variant.details
    title = f"{variant.name} changes the label of {details.change_count:,} of {report.rows:,} texts"
    if not details.changes:
        return _tag("p", f"{title}.", "quiet")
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
    return _folded(
        title + more, _table(["text", report.reference, variant.name, "true label"], rows, "texts")
    )


def _section(report: BundleReport) -> str:
    rows = [[each.name, *overview(report, each), _tail(each)] for each in report.variants]
    return "".join(
        [
            _tag("h3", f"{report.bundle} on {report.device}"),
            *(_tag("p", line, "quiet") for line in remarks(report)),
            _table(
                ["variant", *OVERVIEW, "instructions" if report.method == "emulated" else "p99, us"], rows
            ),
            _images(charts.distribution(report), charts.by_length(report)),
            _classes(report),
            *(_changes(report, each) for each in report.variants if each.shipped),
        ]
    )


def _slimming(bundle: str, record: SlimRecord) -> str:
    parts = [_tag("h2", f"Slimming {bundle}"), *(_tag("p", line) for line in record.summary())]
    parts += [_table(LAYER_HEADER, record.rows())] if record.layers else []
    if record.candidates:
        measures = ["accuracy"] * (record.original_accuracy is not None) + ["agreement"]
        parts.append(_images(*(charts.candidates(record, measure) for measure in measures)))
    return "".join(parts)


def render_page(result: BenchReport) -> str:
    devices = {
        each.device: [other for other in result.bundles if other.device == each.device]
        for each in result.bundles
    }
    slimmed = {each.bundle: each.slim for each in result.bundles if each.slim}
    body = [
        _tag("h1", "Which file do I ship?"),
        *(_tag("p", problem, "card bad") for problem in result.failures + result.misses),
        f'<div class="cards">{"".join(_recommendation(result, device) for device in devices)}</div>',
        _tag("h2", "Accuracy, latency and size"),
        _images(*map(charts.accuracy_against_latency, devices.values()), charts.sizes(result.bundles)),
        *map(_slimming, slimmed, slimmed.values()),
        _tag("h2", "Each bundle on each device"),
        *map(_section, result.bundles),
        _tag("p", "Written by edgeclf bench. This page holds some of the texts that it was run on.", "quiet"),
    ]
    head = [
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        _tag("title", "edgeclf bench"),
        f"<style>{Path(__file__).with_name('style.css').read_text()}</style>",
    ]
    return "\n".join(
        ['<!doctype html><html lang="en"><head>', *head, "</head><body>", *body, "</body></html>\n"]
    )
