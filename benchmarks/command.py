"""The command-line arguments, setup and exit status that all the benchmark commands share."""

import argparse
import sys
from pathlib import Path

from benchmarks import measurements
from benchmarks.models import BenchmarkModel, find_models
from benchmarks.pages import render


def argument_parser(description: str | None, with_models: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if with_models:
        parser.add_argument("models", type=Path, help="folder with models.toml and NAME/model.keras")
    parser.add_argument("data", type=Path, help="folder with SET_train.csv.gz and SET_test.csv.gz")
    parser.add_argument("rows", nargs="*", help="measure only the rows that match, such as '*/titles_*'")
    parser.add_argument("--restart", action="store_true", help="discard all the saved rows first")
    parser.add_argument("--commit", help="the commit to record, for a copy of the code without git")
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmarks"), help="cache for bundles, models, stock files"
    )
    return parser


def models_of(arguments: argparse.Namespace) -> list[BenchmarkModel]:
    return find_models(arguments.models, arguments.data, arguments.work)


def start(page: str, arguments: argparse.Namespace) -> measurements.Run:
    """Open the measurements file of `page`, to add the rows that it lacks."""
    commit = arguments.commit or measurements.current_commit()
    return measurements.Run(measurements.FOLDER / f"{page}.json", commit, arguments.rows, arguments.restart)


def finish(run: measurements.Run) -> None:
    """Print the page, and exit with 1 if it shows a missed target."""
    page = render(run)
    print(page)
    sys.exit("**" in page)
