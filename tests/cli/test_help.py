"""`--help`, and the flags that the options' fields declare."""

import re
import time
from dataclasses import fields
from importlib import import_module

import pytest

from edgeclf.bench import BenchOptions
from edgeclf.cli.printing import ProgressDisplay
from edgeclf.export import ExportOptions
from edgeclf.support.progress import Detail
from edgeclf.training import TrainOptions
from tests.helpers.commands import edgeclf


def words(text):
    return " ".join(text.split())


def test_no_summary_of_a_command_is_cut_off():
    shown = words(edgeclf("--help").stdout)
    for name in ("demo", "train", "inspect", "export", "bench", "predict", "verify", "devices"):
        assert f"{name} {import_module(f'edgeclf.cli.{name}').run.__doc__}" in shown


@pytest.mark.parametrize(
    ("command", "options", "default"),
    [
        ("export", ExportOptions, "rise in RMSE. Default: 0.5."),
        ("train", TrainOptions, "Default: bow."),
        ("bench", BenchOptions, "Default: 600."),
    ],
)
def test_every_option_is_a_flag_in_a_group_with_its_default(command, options, default):
    shown = edgeclf(command, "--help").stdout
    flags = {each.name for each in fields(options)} - {"model", "bundles", "cleaning"}
    assert flags <= {name.replace("-", "_") for name in re.findall(r"(?m)^  --([\w-]+)", shown)}
    assert "\nData:\n  --data FILE" in shown
    assert default in words(shown)


def test_a_log_gets_each_stage_and_few_details(capsys, monkeypatch):
    seconds = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(seconds))
    display = ProgressDisplay()
    display("Training")
    for epoch in range(1000):
        display(Detail(f"epoch {epoch}"))
    first, *details = capsys.readouterr().err.splitlines()
    assert first == "Training..."
    assert 2 <= len(details) <= 6
