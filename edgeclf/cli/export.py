"""The `edgeclf export` command."""

from collections.abc import Iterator

from edgeclf.cli.printing import ProgressDisplay, print_lines, print_table
from edgeclf.export import ExportOptions, ExportReport, export
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import Preprocessing
from edgeclf.reports.export_tables import file_row, slimming_rows, slimming_summary
from edgeclf.reports.measures import main_measure
from edgeclf.reports.tables import MODEL_ONLY
from edgeclf.reports.units import micros, percent
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.tasks import TASKS


def run(options: ExportOptions) -> None:
    """Write a Keras model as TFLite, ONNX or C files with its tokenizer, and check them against Keras."""
    report = export(options, ProgressDisplay())
    rows = [
        file_row(name, file, report.real_text, report.rule.task) | {MODEL_ONLY: micros(report.latency[name])}
        for name, file in report.files.items()
    ]
    print_table(rows)
    print_lines(*_findings(report))
    print_slimming(report.slim, report.rule.task)
    print_lines(*report.notes, f"Wrote the bundle to {report.folder}.")


def print_slimming(record: SlimRecord | None, task: TaskName) -> None:
    """Print what --slim removed, or why it changed nothing."""
    if record and record.layers:
        print_table(slimming_rows(record), left=2)
    print_lines(*slimming_summary(record, task) if record else ())


def _preprocessing_findings(compiled: Preprocessing, task: TaskName) -> Iterator[str]:
    name, check = compiled.function, compiled.check
    before, after = compiled.words_before, compiled.words_after
    yield f"With {name} compiled in, the vocabulary has {after:,} entries instead of {before:,}."
    loss = f" The {TASKS[task].drop_name} is {check.drop}." if check.drop else ""
    yield (
        f"On held-out texts, {percent(compiled.same_ids)} get the same ids as with {name}, "
        f"and {percent(check.agreement)} get the same answer.{loss}"
    )


def _findings(report: ExportReport) -> Iterator[str]:
    """Yield the sentences that summarize the check against Keras."""
    files = report.files.values()
    difference = max(file.check.max_difference for file in files if file.quantize is QuantizationMode.NONE)
    yield f"The files were compared with Keras on {'your texts' if report.real_text else 'generated ids'}."
    yield f"The float32 scores differ from Keras's by {difference:.0e} at most."
    if compiled := report.preprocessing:
        yield from _preprocessing_findings(compiled, report.rule.task)
    elif report.same_ids_as_keras:
        texts = "those texts" if report.real_text else "synthetic texts"
        yield f"On {texts}, the bundle's tokenizer gives the same ids as the one used in training."
    if scores := report.keras_scores:
        for name, value in main_measure(report.rule.task, scores).items():
            yield f"Keras's own {name} is {value}."
        if scores.answered is not None:
            yield f"It gives a label to {percent(scores.answered)} of the texts."
    if coverage := report.coverage:
        unknown = "" if coverage.unknown_words is None else f"Unknown words: {coverage.unknown_words:.1f}%. "
        yield f"{unknown}Texts with no known word: {coverage.texts_without_known_word:.1f}%."
    for few, many in {(each.check.rows, each.with_variations.rows) for each in files if each.with_variations}:
        yield f"Agreement was measured on the {few:,} texts and on variations of them: {many:,} in all."
    for name, file in report.files.items():
        if file.quantize is QuantizationMode.INT8:
            share = file.int8_arithmetic
            arithmetic = "" if share is None else f" and {share:.0f}% of the arithmetic"
            yield f"In {name}, {file.int8_weights:.0f}% of the weights{arithmetic} are int8."
    if cut := report.cut:
        yield f"The sequence length of {report.length} truncates {cut.texts_cut:,} of the {cut.rows:,} texts."
        if cut.agreement is not None:
            loss = f" The {TASKS[report.rule.task].drop_name} is {cut.drop}." if cut.drop else ""
            yield f"Truncation leaves {percent(cut.agreement)} of Keras's answers unchanged.{loss}"
