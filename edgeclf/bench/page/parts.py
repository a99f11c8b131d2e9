"""What the pages of bench and train are made of. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from edgeclf.bench.page import charts
from edgeclf.runtime.arrays import Array
from edgeclf.units import percent

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MAX_DRAWN_CLASSES = 200


def tag(name: str, text: str, kind: str = "") -> str:
    return f'<{name} class="{kind}">{escape(text)}</{name}>' if kind else f"<{name}>{escape(text)}</{name}>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "figures") -> str:
    head = "".join(tag("th", cell) for cell in header)
    body = "".join(f"<tr>{''.join(tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<div class="scrolls"><table class="{kind}"><tr>{head}</tr>{body}</table></div>'


def images(*images: charts.Image) -> str:
    tags = (f'<img src="{each.source}" alt="{escape(each.title)}">' for each in images)
    return f'<div class="charts">{"".join(tags)}</div>'


def folded(title: str, content: str) -> str:
    return f"<details>{tag('summary', title)}{content}</details>"


def by_class(confusions: Mapping[str, Array], labels: Sequence[str], matrices: int = 1) -> str:
    """From counts by true, then predicted label. The last `matrices` of them are drawn."""
    header, columns = ["class"], [labels]
    for name, counts in confusions.items():
        texts = counts.sum(axis=1)
        if (shown := [f"{count:,}" for count in texts]) not in columns[1:]:
            header, columns = [*header, "texts"], [*columns, shown]
        header.append(name)
        columns.append(
            [
                percent(100 * right / rows if rows else None)
                for right, rows in zip(counts.diagonal(), texts, strict=True)
            ]
        )
    figures = folded("Accuracy by class, as a table", table(header, zip(*columns, strict=True)))
    if len(labels) > _MAX_DRAWN_CLASSES:
        return figures
    drawn = [
        charts.confusion_matrix(confusions[name], labels, f"Confusion matrix of {name}")
        for name in list(confusions)[-matrices:]
    ]
    return images(charts.class_accuracy(confusions, labels), *drawn) + figures


def document(title: str, body: Iterable[str]) -> str:
    head = [
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        tag("title", title),
        f"<style>{Path(__file__).with_name('style.css').read_text()}</style>",
    ]
    return "\n".join(
        ['<!doctype html><html lang="en"><head>', *head, "</head><body>", *body, "</body></html>\n"]
    )
