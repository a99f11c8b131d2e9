"""edgeclf train"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import print_table, printable, show_progress
from edgeclf.training import TrainOptions
from edgeclf.training import train as train_models
from edgeclf.training.designs import ARCHITECTURES
from edgeclf.training.folder import PAGE

_INTERRUPTED = 130


def train(
    data: Annotated[Path | None, option("Labelled texts: a table, JSON, a folder, or ids.", "FILE")] = None,
    arch: Annotated[
        list[str] | None,
        option(f"One of {', '.join(ARCHITECTURES)}. Repeat it to compare. Default: bow", "NAME"),
    ] = None,
    test: Annotated[Path | None, option("Texts to report on. Default: a part of --data.", "FILE")] = None,
    out: Annotated[
        Path, option("The folder for the model, its settings and the splits.", "DIR")
    ] = TrainOptions.out,
    overwrite: Annotated[
        bool, option("Replace what an earlier run wrote there.", None, "--overwrite")
    ] = False,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    encoding: flags.Encoding = None,
    labels: Annotated[
        str | None, option("The labels in order. Default: the data's, sorted.", "A,B,C")
    ] = None,
    validation_share: Annotated[
        float, option("Set aside to choose the epoch.", "SHARE")
    ] = TrainOptions.validation_share,
    test_share: Annotated[
        float, option("Set aside if there is no --test.", "SHARE")
    ] = TrainOptions.test_share,
    class_weight: Annotated[
        str, option("With balanced, rare labels count as much.", "none|balanced")
    ] = "none",
    seed: Annotated[int, option("For the splits, the weights and the batches.", "N")] = TrainOptions.seed,
    tokenize: Annotated[
        str | None,
        option("words, characters, keras-tokenizer, keras-datasets or text-vectorization.", "NAME"),
    ] = None,
    words: Annotated[int | None, option("The vocabulary's size, with the reserved ids.", "N")] = None,
    min_texts: Annotated[
        int | None,
        option("A word enters the vocabulary only if this many different texts have it. Default: 2", "N"),
    ] = None,
    length: Annotated[int | None, option("Ids a text. Default: from the texts.", "N")] = None,
    padding: Annotated[str | None, option("The side to pad, without a mask.", "pre|post")] = None,
    truncating: Annotated[str | None, option("The side that long texts lose.", "pre|post")] = None,
    mask: Annotated[
        bool | None, option("Whether a recurrence ignores padding.", None, "--mask/--no-mask")
    ] = None,
    bag: Annotated[
        str | None, option("What bow makes of words.", "tfidf|binary|count|freq|embedding")
    ] = None,
    ngrams: Annotated[int | None, option("bow also takes runs of up to this many words.", "N")] = None,
    columns: Annotated[int | None, option("The embedding's width.", "N")] = None,
    filters: Annotated[int | None, option("The convolution's filters.", "N")] = None,
    kernel: Annotated[int | None, option("The convolution's width.", "N")] = None,
    pool: Annotated[int | None, option("The pooling's width.", "N")] = None,
    units: Annotated[int | None, option("The units of each recurrence.", "N")] = None,
    dense: Annotated[
        int | None, option("The units of a Dense layer before the last; 0 for none.", "N")
    ] = None,
    dropout: Annotated[float | None, option("The share of values dropped in training.", "SHARE")] = None,
    batch_size: Annotated[int | None, option("Texts a step.", "N")] = None,
    epochs: Annotated[int | None, option("The most passes over the texts.", "N")] = None,
    learning_rate: Annotated[float | None, option("Adam's.", "RATE")] = None,
    patience: Annotated[int | None, option("Stop after this many epochs without a gain.", "N")] = None,
    average: Annotated[
        bool | None,
        option("Judge and keep an epoch's mean weights. Default: yes", None, "--average/--no-average"),
    ] = None,
    config: flags.Config = None,
) -> None:
    """Train a classifier on labelled texts, into a folder where export and bench need no flags."""
    given = {key: value for key, value in locals().items() if value is not None and key != "config"}
    if labels:
        given["labels"] = flags.split_list(labels)
    report = train_models(TrainOptions(**given), show_progress)
    print_table(*report.comparison())
    print("", *map(printable, report.summary()), sep="\n")
    print(f"Wrote {report.folder}. The charts are in {report.folder / PAGE}.")
    print(f"\nNext: cd {shlex.quote(str(report.folder))} && edgeclf export && edgeclf bench")
    if report.interrupted:
        raise typer.Exit(_INTERRUPTED)
