"""The docs say what the code does."""

import re

import pytest

from tests.helpers import tutorial
from tests.helpers.environment import ROOT


def without_figures(output):
    """Figures, column widths and the recommended file depend on the machine."""
    output = re.sub(r"(On cpu, ship)(?s:.*)|(Trained on).*?\.", r"\1\2", output)
    return re.sub(r"[-+]?\d[\d,.e+-]*|--+(?= |\n)", "#", output).split()


@pytest.mark.slow
def test_the_tutorials_commands_print_what_it_shows(tmp_path):
    steps = list(tutorial.follow(tutorial.PAGE.read_text("utf-8"), tmp_path))
    assert len(steps) == 7
    for step, printed in steps:
        assert without_figures(printed) == without_figures(step["output"]), step["command"]


def test_internals_names_every_package():
    page = (ROOT / "docs/internals.md").read_text("utf-8")
    packages = {file.parent.relative_to(ROOT / "edgeclf") for file in ROOT.glob("edgeclf/*/**/__init__.py")}
    assert [each for each in packages if f"`{each.as_posix()}/`" not in page] == []


def test_the_files_that_internals_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/internals.md").read_text("utf-8"))
    assert len(named) > 20
    assert [name for name in named if not any(ROOT.glob(f"[et]*/**/{name.removeprefix('tests/')}"))] == []


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]
