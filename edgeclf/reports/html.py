"""Renders the pages in `templates/`. Each page is self-contained, and all user text is escaped."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from edgeclf.metrics.classification import recalls
from edgeclf.reports import charts
from edgeclf.reports.charts import Image
from edgeclf.reports.measures import label_rows
from edgeclf.reports.tables import Row, as_grid
from edgeclf.reports.units import percent
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import NO_LABEL
from edgeclf.support.limits import MAX_DENSE_LABELS


def render(template: str, **values: Any) -> str:
    """Render a template with these values, and return the HTML."""
    environment = Environment(
        loader=PackageLoader("edgeclf.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals.update(as_grid=as_grid, class_rows=_class_rows, class_charts=_class_charts)
    environment.globals.update(label_rows=label_rows, draw_plots=lambda plots: list(map(charts.plot, plots)))
    return environment.get_template(template).render(values)


def _classes(confusions: Mapping[str, Array], labels: Sequence[str]) -> list[str]:
    """Return the names of the matrices' classes, which may end with one for texts without a label."""
    return [*labels, NO_LABEL][: len(next(iter(confusions.values())))]


def _class_rows(confusions: Mapping[str, Array], labels: Sequence[str]) -> list[Row]:
    """Return a table of each class's recall in each confusion matrix.

    A column with the texts per class is added only where those counts differ from the previous matrix's.
    """
    rows, shown_counts = [{"class": label} for label in _classes(confusions, labels)], None
    for name, counts in confusions.items():
        found, texts = recalls(counts), counts.sum(axis=1).tolist()
        for index, row in enumerate(rows):
            if texts != shown_counts:
                row[f"texts ({name})"] = f"{texts[index]:,}"
            row[name] = percent(found.get(index))
        shown_counts = texts
    return rows


def _class_charts(confusions: Mapping[str, Array], labels: Sequence[str], drawn: list[str]) -> list[Image]:
    """Return the recall chart, and a chart of each confusion matrix that is named in `drawn`."""
    if len(labels) > MAX_DENSE_LABELS:
        return []
    labels = _classes(confusions, labels)
    matrices = [charts.confusion_matrix(confusions[name], labels, name) for name in drawn]
    return [charts.class_recall(confusions, labels), *matrices]
