"""Folders that released versions of `train` wrote. Later versions must open them. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

from edgeclf.runtime.bundle import Bundle
from tests.helpers.commands import edgeclf
from tests.helpers.texts import topic_texts, write_csv

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]


def test_the_folder_of_0_3_benchmarks_exports_and_trains_again(tmp_path):
    folder = shutil.copytree(TESTS / "training/released/0.3.0", tmp_path / "trained")
    earlier = Bundle(shutil.copytree(TESTS / "runtime/released/format-3", folder / "bundle"))
    vocabulary, recorded = earlier.vocabulary(), json.loads((folder / "training.json").read_text())
    assert edgeclf("bench", "--json", "bench.json", cwd=folder).returncode == 0
    keras_run = json.loads((folder / "bench.json").read_text())["bundles"][0]["variants"][0]
    assert keras_run["name"] == "keras float32"
    assert keras_run["scores"]["accuracy"] == pytest.approx(
        recorded["models"][0]["scores"]["test"]["accuracy"]
    )

    assert edgeclf("export", cwd=folder).returncode == 0
    again = Bundle(folder / "bundle")
    assert (again.text, again.labels, again.vocabulary()) == (earlier.text, earlier.labels, vocabulary)

    settings = (folder / "edgeclf.toml").read_bytes()
    write_csv(tmp_path / "data.csv", topic_texts(200))
    assert edgeclf("train", "--data", "data.csv", "--epochs", 1, "--overwrite", cwd=tmp_path).returncode == 0
    assert (folder / "edgeclf.toml").read_bytes() == settings
