"""What the benchmark commands share: their arguments, and Markdown with the missed targets in bold."""

import argparse
import sys
from pathlib import Path

from benchmarks.subjects import Subject, find_subjects, wild_subjects


def subjects_from_arguments(description: str | None, wild: bool = False) -> list[Subject]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", type=Path, help="folder with models.toml and NAME/model.keras")
    parser.add_argument("data", type=Path, help="folder with SET_train.csv.gz and SET_test.csv.gz")
    parser.add_argument("names", nargs="*", help="default: every model")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="keeps the stock files")
    if wild:
        parser.add_argument("--wild", type=Path, help="folder with the projects that wild.toml names")
    arguments = parser.parse_args()
    rest = (arguments.work, arguments.names)
    others = wild_subjects(arguments.wild, *rest) if wild and arguments.wild else []
    return find_subjects(arguments.models, arguments.data, *rest) + others


def held(text: str, met: bool) -> str:
    return text if met else f"**{text}**"


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}\n", *lines])


def publish(title: str, source: str, tables: list[str]) -> None:
    """Exits with 1 if a target is missed."""
    about = (
        "The method is in [docs/benchmarks.md](../docs/benchmarks.md). A figure in bold misses its target."
    )
    print(f"# {title}", source, about, *tables, sep="\n\n")
    sys.exit(any("**" in each for each in tables))
