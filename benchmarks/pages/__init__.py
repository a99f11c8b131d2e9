"""Renders the results pages. Each depends only on its file in benchmarks/measurements."""

from importlib import import_module
from pathlib import Path

from benchmarks.measurements import FOLDER, Measurements
from benchmarks.pages.headline import with_headline

_METHOD = (
    "[docs/benchmarks.md](../docs/benchmarks.md) describes the method. A figure in bold misses its target. "
    "`make results` renders this page from [its raw figures](measurements/{})."
)


def _provenance(measured: Measurements) -> str:
    """Say at which commit, on which machine and with which libraries the rows were measured."""
    groups: dict[str, list[str]] = {}
    for key, row in measured.rows.items():
        libraries = ", ".join(f"{name} {version}" for name, version in row["libraries"].items())
        groups.setdefault(f"at commit {row['commit']}, on {row['machine']}, with {libraries}", []).append(key)
    if len(groups) == 1:
        return f"Measured {next(iter(groups))}."
    return "\n".join(
        f"- {len(keys)} rows, starting with `{keys[0]}`, were measured {how}." for how, keys in groups.items()
    )


def render(measured: Measurements) -> str:
    """Return the Markdown page for one measurements file."""
    page = import_module(f"{__name__}.{measured.file.stem}")
    parts = [f"# {page.TITLE}", _provenance(measured), _METHOD.format(measured.file.name)]
    return "\n\n".join([*parts, *page.sections(measured)]) + "\n"


def rendered_files() -> dict[Path, str]:
    """Return the content that each page, and the README with its headline figures, must have."""
    measured = {file.stem: Measurements(file) for file in sorted(FOLDER.glob("*.json"))}
    pages = {FOLDER.with_name(f"{name}.md"): render(each) for name, each in measured.items()}
    readme = FOLDER.parents[1] / "README.md"
    return pages | {readme: with_headline(readme.read_text("utf-8"), measured)}
