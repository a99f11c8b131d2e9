"""Formats the results of an export as tables and sentences, for both the terminal and the HTML page."""

from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import FileReport
from edgeclf.reports.measures import drop_heading, main_measure
from edgeclf.reports.tables import Row
from edgeclf.reports.units import percent, size
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks import TASKS

# Readable names for the dimensions in a slimming record. Those that are not listed need none.
DIMENSION_NAMES = {
    "columns": "embedding dimensions, reduced by PCA",
    "rank": "matrix rank",
    "last ids read": "last tokens read",
    "first ids read": "first tokens read",
}


def file_row(name: str, file: FileReport, on_real_text: bool, task: TaskName) -> Row:
    """Return the table row for one model file. Agreement is shown only if it was checked on real text."""
    return {
        "file": name,
        "weights": file.quantize.label,
        "size": size(file.size),
        "texts": f"{file.check.rows:,}",
        **main_measure(task, file.check),
        "agreement": percent(file.agreement) if on_real_text else "unchecked",
        drop_heading(task): str(file.check.drop or "-"),
    }


def slimming_rows(record: SlimRecord) -> list[Row]:
    """Return a table row for each dimension that --slim reduced."""
    return [
        {
            "layer": each.layer,
            "dimension": DIMENSION_NAMES.get(each.what, each.what),
            "kept": f"{each.after:,} of {each.before:,}",
            "compute saved": f"{round(each.work_saved)}%",
            "size saved": f"{round(each.size_saved)}%",
        }
        for each in record.layers
    ]


def slimming_summary(record: SlimRecord, task: TaskName) -> list[str]:
    """Return sentences that say what --slim saved and at what accuracy, or why it changed nothing."""
    if (chosen := record.chosen) is None or (bounds := record.proof) is None:
        return [f"The model was not slimmed: {record.refusal}"]
    points = bounds.drop_at_most
    drop = "" if points is None else f", and the {TASKS[task].drop_name} is at most {points:.2f} points"
    return [
        f"The slimmed model needs {chosen.work:.0f}% of the compute, as counted from its graph, and its "
        f"weights are {chosen.size:.0f}% of the size.",
        f"On {bounds.rows:,} held-out texts, agreement with Keras is at least "
        f"{bounds.agreement_at_least:.2f}%{drop} (one-sided 95% bounds).",
    ]
