"""edgeclf export"""

import os
from pathlib import Path
from typing import Annotated

import typer

from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import print_slimming, print_table, printable, show_progress
from edgeclf.cli.settings_file import without_other_models_settings
from edgeclf.export import ExportOptions, ExportReport
from edgeclf.export import export as write_bundle
from edgeclf.units import micros, percent, size


def export(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A .keras, .h5 or JSON file, or a SavedModel folder.")],
    quantize: Annotated[
        str, option("How to store the weights.", "int8|int8-full|fp16|none")
    ] = ExportOptions.quantize,
    format: Annotated[str, option("The files to write.", "LIST")] = ",".join(ExportOptions.format),
    out: Annotated[Path, option("The bundle's folder.", "DIR")] = ExportOptions.out,
    data: flags.DataFile = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    encoding: flags.Encoding = None,
    labels: Annotated[str | None, option("The outputs' names in order, or a file of them.", "A,B,C")] = None,
    tokenizer: Annotated[Path | None, option("A Tokenizer, a word index or a word list.", "FILE")] = None,
    length: Annotated[int | None, option("Ids a text, for a model of open length.", "N")] = None,
    padding: Annotated[str | None, option("The side that training padded.", "pre|post")] = None,
    truncating: Annotated[str | None, option("The side that long texts lose.", "pre|post")] = None,
    index_from: Annotated[int | None, option("Added to a word index's numbers.", "N")] = None,
    start_id: Annotated[int | None, option("With a word index: the id before each text.", "N")] = None,
    oov_id: Annotated[int | None, option("With a word index: the id of unknown words.", "N")] = None,
    split: Annotated[
        str | None, option("With a word index: what a text is split into.", "words|whitespace|characters")
    ] = None,
    case: Annotated[str | None, option("With a word index: what happens to capitals.", "lower|keep")] = None,
    bag: Annotated[str | None, option("How a bag-of-words model counts.", "binary|count|tfidf|freq")] = None,
    ids_only: Annotated[
        bool, option("Write no tokenizer: the app calls predict_ids.", None, "--ids-only")
    ] = False,
    insist: Annotated[
        bool,
        option("Export with the settings given, though the evidence speaks against them.", None, "--insist"),
    ] = False,
    weights: flags.Weights = None,
    custom_objects: flags.CustomObjects = None,
    trust_code: flags.TrustCode = False,
    device: Annotated[
        str, option("Tune for any, cpu, or a board that `edgeclf devices` lists.", "NAME")
    ] = ExportOptions.device,
    slim: Annotated[
        bool, option("Drop the units that the limits can spare, judged on --data.", None, "--slim")
    ] = False,
    max_drop: Annotated[float, option("The accuracy that may be lost.", "POINTS")] = ExportOptions.max_drop,
    max_class_drop: Annotated[
        float, option("The recall that a class may lose, beyond noise.", "POINTS")
    ] = ExportOptions.max_class_drop,
    min_agreement: Annotated[
        float, option("The labels that must equal Keras's.", "PERCENT")
    ] = ExportOptions.min_agreement,
    config: flags.Config = None,
) -> None:
    """Write a model as TFLite and ONNX files with its tokenizer, and check them against Keras."""
    given = dict(locals())
    del given["config"], given["context"]
    given["cleaning"] = context.meta.get("cleaning")
    given |= without_other_models_settings(context, model)
    labels = given["labels"]
    is_file = labels and os.path.isfile(labels)  # noqa: PTH113 - Path.is_file fails on a long list of names
    given["labels"] = Path(labels) if labels and is_file else labels and flags.split_list(labels)
    given |= {"format": flags.split_list(format), "custom_objects": given["custom_objects"] or ()}
    run_export(ExportOptions(**given))


def run_export(options: ExportOptions) -> None:
    _print(write_bundle(options, show_progress))


def _print_text_check(report: ExportReport) -> None:
    if report.same_ids_as_keras:
        texts = "those texts" if report.real_text else "made-up texts"
        print(f"On {texts}, the bundle's tokenizer gives the same ids as Keras's own.")
    if report.keras_accuracy is not None:
        print(f"Keras's own accuracy on them is {percent(report.keras_accuracy)}.")
    if coverage := report.coverage:
        unknown = "" if coverage.unknown_words is None else f"Unknown words: {coverage.unknown_words:.1f}%. "
        print(f"{unknown}Texts with no known word: {coverage.texts_without_known_word:.1f}%.")
    if varied := next((each for each in report.files.values() if each.with_variations), None):
        assert varied.with_variations
        print(
            f"{varied.check.rows:,} texts are too few to judge agreement, so it is measured on "
            f"{varied.with_variations.rows:,}: those, and variations with other words."
        )


def _print(report: ExportReport) -> None:
    print_table(
        ["file", "weights", "size", "rows", "accuracy", "agreement", "drop, points (95%)", "latency, us"],
        [
            [
                name,
                "float32" if file.quantize == "none" else file.quantize,
                size(file.size),
                f"{file.check.rows:,}",
                percent(file.check.accuracy),
                percent(file.agreement) if report.real_text else "unchecked",
                str(file.check.drop or "-"),
                micros(report.latency[name]),
            ]
            for name, file in report.files.items()
        ],
    )
    difference = max(file.check.max_difference for file in report.files.values() if file.quantize == "none")
    rows = "texts of --data" if report.real_text else "generated ids"
    print(f"\nCompared with Keras on {rows}. Float32 scores differ by {difference:.0e} at most.")
    _print_text_check(report)
    print("Latency is the mean for one text on this machine, ids in.")
    for name, file in report.files.items():
        if file.quantize == "int8":
            arithmetic = (
                "" if file.int8_arithmetic is None else f" and {file.int8_arithmetic:.0f}% of arithmetic"
            )
            print(f"{name}: {file.int8_weights:.0f}% of weights{arithmetic} in int8.")
    if cut := report.cut:
        print(f"Length {report.length} cuts {cut.texts_cut:,} of {cut.rows:,} texts.")
        if cut.agreement is not None:
            loss = f" and loses {cut.drop} points" if cut.drop else ""
            print(f"Beside Keras on whole texts, that alone keeps {percent(cut.agreement)} of labels{loss}.")
    print_slimming(report.slim)
    print(*map(printable, report.notes), f"Wrote {report.folder}", sep="\n")
