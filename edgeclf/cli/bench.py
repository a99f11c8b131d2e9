"""edgeclf bench"""

from dataclasses import asdict, astuple
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeclf.bench import BenchOptions
from edgeclf.bench import bench as measure
from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import micros, percent, print_table, show_progress, size
from edgeclf.runtime.errors import EdgeclfError, LimitError

if TYPE_CHECKING:
    from edgeclf.bench.report import BundleReport


def bench(
    bundles: Annotated[list[Path] | None, typer.Argument(help="Bundle folders. Default: bundle")] = None,
    device: Annotated[list[str] | None, option("Where to measure.", "cpu")] = None,
    data: flags.DataFile = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    encoding: flags.Encoding = None,
    limit: Annotated[int | None, option("Use a fixed sample of this many rows.", "N")] = None,
    json: Annotated[Path | None, option("Also write all figures to this file.", "FILE")] = None,
    max_drop: Annotated[float | None, option("Exit 1 if a model file loses more accuracy.", "POINTS")] = None,
    max_latency: Annotated[
        float | None, option("Exit 1 if a model file's p99, text in, is higher.", "MS")
    ] = None,
    custom_objects: flags.CustomObjects = None,
    trust_code: flags.TrustCode = False,
    config: flags.Config = None,
) -> None:
    """Measure the accuracy, latency, memory and size of bundles beside full precision."""
    given = {
        key: value for key, value in locals().items() if value is not None and key not in ("json", "config")
    }
    run_bench(BenchOptions(**given), json)


def run_bench(options: BenchOptions, json: Path | None = None) -> None:
    if json and (json.is_dir() or not json.parent.is_dir()):
        raise EdgeclfError(f"Cannot write {json}: --json takes a file in a folder that exists.")
    report = measure(options, show_progress)
    for bundle in report.bundles:
        print(f"\n{bundle.bundle}: {bundle.rows:,} texts, {report.method} on {report.machine}, one thread")
        _print(bundle)
    if json:
        try:
            json.write_text(dumps(asdict(report), indent=2) + "\n")
        except OSError as error:
            raise EdgeclfError(f"Cannot write {json}: {error.strerror}.") from None
    if report.misses:
        raise LimitError("\n".join(report.misses))


def _print(report: "BundleReport") -> None:
    variants = report.variants
    print_table(
        ["accuracy", "right", "macro-F1", "drop, points (95%)", "agreement"],
        [
            [
                each.name,
                percent(each.scores.accuracy),
                percent(each.scores.macro_f1),
                "reference" if each.name == report.reference else str(each.scores.drop or "-"),
                percent(each.scores.agreement),
            ]
            for each in variants
        ],
    )
    for title, latencies in {
        "ids in, us": [(*astuple(each.ids_in_us), each.full_length_ids_in_us) for each in variants],
        "text in, us": [(*astuple(each.text_in_us), each.full_length_text_in_us) for each in variants],
    }.items():
        rows = [[each.name, *map(micros, figures)] for each, figures in zip(variants, latencies, strict=True)]
        print_table([title, "mean", "p50", "p90", "p99", "full length"], rows)
    print_table(
        ["footprint", "size", "load, ms", "peak memory", "batch, texts/s"],
        [
            [
                each.name,
                size(each.size_bytes),
                f"{each.load_ms:,.0f}",
                size(each.peak_memory_bytes),
                f"{each.batch_texts_per_second:,.0f}",
            ]
            for each in variants
        ],
    )
    skipped = [f"Skipped {name}: {reason}" for name, reason in report.skipped.items()]
    print("", *skipped, *report.notes, sep="\n")
