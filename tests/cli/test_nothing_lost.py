"""What the commands may overwrite, and where a settings file may make them write."""

import json
import re
from pathlib import Path

import pytest

from tests.helpers.commands import assert_refused, edgeclf

FILES = {
    "model.keras": b"PK\x03\x04",
    "train.jsonl": b'{"text": "mine", "label": "a"}\n',
    "manifest.json": b'{\n  "format": "edgeclf-bundle"}',
    "report.html": b'<!doctype html><html lang="en"><head>\n<title>edgeclf train</title>',
}


@pytest.mark.parametrize("flag", ["--json", "--html"])
@pytest.mark.parametrize("name", FILES)
def test_bench_overwrites_no_other_file(topics, tmp_path, flag, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert_refused(edgeclf("bench", topics.out, flag, tmp_path / name), f"{flag} would overwrite")
    assert (tmp_path / name).read_bytes() == FILES[name]


@pytest.mark.slow
def test_bench_replaces_its_own_output_of_the_same_kind_only(tmp_path):
    bundle = Path(__file__).parents[1] / "runtime/released/format-1"
    outputs = ["--json", tmp_path / "a", "--html", tmp_path / "b"]
    assert [edgeclf("bench", bundle, *outputs).returncode for _ in range(2)] == [0, 0]
    assert json.loads((tmp_path / "a").read_text())["schema_version"] == 1
    assert_refused(edgeclf("bench", bundle, "--json", tmp_path / "b"), "not a JSON report")
    assert_refused(edgeclf("bench", bundle, "--html", tmp_path / "a"), "not a page")
    assert_refused(edgeclf("bench", bundle, "--html", tmp_path / "c", "--json", tmp_path / "c"), "both name")
    assert '"schema_version"' in edgeclf("bench", bundle, "--json", "/dev/stdout").stdout


def test_the_documented_commands_do_not_aim_at_the_page_of_train():
    root = Path(__file__).parents[2]
    pages = [root / "README.md", *root.glob("docs/*.md")]
    names = {name for page in pages for name in re.findall(r"--html (\S+\.html)", page.read_text())}
    assert names == {"bench.html"}


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [
        ("bench", "json", "../new.json"),
        ("bench", "html", "link/new.html"),
        ("bench", "host", "127.0.0.1"),
        ("export", "out", "../new"),
        ("train", "out", "../new"),
        ("demo", "out", "link/new"),
    ],
)
def test_a_found_settings_file_writes_nothing_outside_its_folder(tmp_path, command, key, value):
    (folder := tmp_path / "folder").mkdir()
    (folder / "link").symlink_to(tmp_path)
    (folder / "edgeclf.toml").write_text(f"[{command}]\n{key} = '{value}'\n")
    model = ["model.keras"] * (command == "export")
    assert_refused(edgeclf(command, *model, cwd=folder), "outside its own folder")
    assert [each.name for each in tmp_path.iterdir()] == ["folder"]


@pytest.mark.parametrize("flags", [["--config", "edgeclf.toml"], ["--json", "../new.json"]])
@pytest.mark.slow
def test_the_user_may_write_outside(tmp_path, flags):
    (folder := tmp_path / "folder").mkdir()
    (folder / "edgeclf.toml").write_text("[bench]\njson = '../new.json'\n")
    bundle = Path(__file__).parents[1] / "runtime/released/format-1"
    assert edgeclf("bench", bundle, *flags, cwd=folder).returncode == 0
    assert (tmp_path / "new.json").exists()
