"""edgeclf bench"""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from edgeclf.bench import BenchOptions
from edgeclf.bench import bench as measure
from edgeclf.bench.outputs import JSON, PAGE, check_outputs, write_output
from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import show_progress
from edgeclf.runtime.errors import EdgeclfError, LimitError, require


def bench(
    bundles: Annotated[list[Path] | None, typer.Argument(help="Bundle folders. Default: bundle")] = None,
    device: Annotated[
        list[str] | None,
        option("Where to measure; see `edgeclf devices`. May be repeated.", "cpu|gpu|pi|..."),
    ] = None,
    host: Annotated[
        list[str] | None, option("A board to reach through ssh. May be repeated.", "USER@HOST")
    ] = None,
    timeout: Annotated[
        float, option("Give up on a host that is silent for this long.", "SECONDS")
    ] = BenchOptions.timeout,
    data: flags.DataFile = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    encoding: flags.Encoding = None,
    limit: Annotated[int | None, option("Use a fixed sample of this many rows.", "N")] = None,
    json: Annotated[Path | None, option("Also write all figures to this file.", "FILE")] = None,
    html: Annotated[Path | None, option("Also write a page with charts to this file.", "FILE")] = None,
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
        key: value
        for key, value in locals().items()
        if value is not None and key not in ("json", "html", "config")
    }
    run_bench(BenchOptions(**given), json, html)


def run_bench(options: BenchOptions, json: Path | None = None, html: Path | None = None) -> None:
    from edgeclf.cli.bench_tables import print_report

    outputs = {kind: file for kind, file in ((JSON, json), (PAGE, html)) if file}
    check_outputs(outputs)
    if html:
        require("report", "matplotlib")
    report = measure(options, show_progress)
    print_report(report)
    if json:
        write_output(JSON, json, dumps(report.as_json(), indent=2) + "\n")
        print(f"Wrote {json}")
    if html:
        from edgeclf.bench.page import render_page

        write_output(PAGE, html, render_page(report))
        print(f"Wrote {html}")
    if report.failures:
        raise EdgeclfError("\n".join(report.failures + report.misses))
    if report.misses:
        raise LimitError("\n".join(report.misses))
