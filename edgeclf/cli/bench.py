"""The `edgeclf bench` command."""

import textwrap
from dataclasses import dataclass
from json import dumps
from pathlib import Path

from edgeclf.bench import BenchOptions, bench, tables
from edgeclf.bench.outputs import JSON, PAGE, check_outputs, write_output
from edgeclf.bench.report import BenchReport
from edgeclf.cli.printing import ProgressDisplay, print_lines, print_table
from edgeclf.runtime.errors import EdgeclfError, LimitError, require
from edgeclf.support.options import FlagGroup

_LINE_WIDTH = 100
_output = FlagGroup("Output")


@dataclass(frozen=True, kw_only=True)
class BenchCommand(BenchOptions):
    json: Path | None = _output(None, "Also write all the figures to this JSON file.")
    html: Path | None = _output(None, "Also write a page with all the tables and charts to this file.")
    verbose: bool = _output(False, "Print all the tables, and not only the summary.")


def run(options: BenchCommand) -> None:
    """Measure the accuracy, latency, memory and size of bundles, compared with float32."""
    check_outputs({kind: file for kind, file in ((JSON, options.json), (PAGE, options.html)) if file})
    if options.html:
        require("report", "matplotlib", "jinja2")
    report = bench(options, ProgressDisplay())
    print_report(report, options.verbose)
    if options.json:
        write_output(JSON, options.json, dumps(report.as_json(), indent=2) + "\n")
        print_lines(f"Wrote {options.json}.")
    if options.html:
        from edgeclf.bench.page import render_page

        write_output(PAGE, options.html, render_page(report))
        print_lines(f"Wrote {options.html}.")
    if report.failures:
        raise EdgeclfError("\n".join(report.failures + report.misses))
    if report.misses:
        raise LimitError("\n".join(report.misses))


def print_report(result: BenchReport, verbose: bool) -> None:
    """Print the summary table and the recommendations. With `verbose`, print all the other tables first."""
    for bundle in dict.fromkeys(report.bundle for report in result.bundles if verbose):
        reports = [report for report in result.bundles if report.bundle == bundle]
        for title, rows in tables.detail_tables(reports).items():
            print_lines(f"{bundle}: {title}")
            print_table(rows)
    for lines in [tables.machine_lines, tables.warnings] if verbose else [tables.warnings]:
        print_lines(*dict.fromkeys(line for report in result.bundles for line in lines(report)))
    several_bundles = len({each.bundle for each in result.bundles}) > 1
    print_table(tables.summary_rows(result.bundles), left=2 if several_bundles else 1)
    for each in result.recommendations:
        print_lines(
            f"On {each.device}, ship {each.bundle}/{each.file}.",
            *textwrap.wrap(each.reason, _LINE_WIDTH, break_on_hyphens=False),
        )
