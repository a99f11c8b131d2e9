"""The installed command, as a user runs it."""

import json
import runpy

import pytest

from tests.helpers import models
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.texts import TOPICS, topic_texts, write_csv


@pytest.fixture
def project(topics, tmp_path):
    (tmp_path / "edgeclf.toml").write_text(
        f"[export]\nmodel = '{topics.model}'\ntokenizer = '{topics.tokenizer}'\nindex-from = 0\n"
        "padding = 'pre'\nmax_drop = 1\nout = 'out/bundle'\ndata = 'data.csv'\nquantize = 'fp16'\n"
        "labels = ['pots, pans', 'football', 'music']\n[predict]\nbundle = 'out/bundle'\njson = true\n"
    )
    rows = [(text, TOPICS.index(label)) for text, label in topic_texts(200)]
    write_csv(tmp_path / "data.csv", rows)
    return tmp_path


def test_a_settings_file_supplies_the_flags_and_flags_win(project):
    result = edgeclf("export", "--config", project / "edgeclf.toml", "--quantize", "int8", "--format", "onnx")
    assert result.returncode == 0, result.stderr
    assert all(line.endswith("...") for line in result.stderr.splitlines()), "only progress belongs here"
    row = next(line for line in result.stdout.splitlines() if line.startswith("model.onnx"))
    assert row.split()[1] == "int8"
    answer = edgeclf("predict", "--input", "-", cwd=project, input="w3 w6\n")
    assert json.loads(answer.stdout)["label"] == "pots, pans"


@pytest.mark.slow
def test_a_missed_limit_exits_with_1(project):
    assert_refused(edgeclf("export", "--max-drop", "-5", cwd=project), "misses the limits", status=1)


@pytest.mark.slow
def test_a_settings_file_that_was_only_found_cannot_consent_to_stored_code(project):
    model = models.save(models.classifier(models.layers.Lambda(lambda x: x[:, 0])), project)
    (project / "edgeclf.toml").write_text("[export]\ntrust-code = true\n")
    assert_refused(edgeclf("export", model, cwd=project), "--trust-code")


@pytest.mark.parametrize(
    ("settings", "message"),
    [("[export]\nlenght = 3", "'lenght'"), ("length = 3", "[export]"), ("[export", "not valid TOML")],
)
def test_a_bad_settings_file_is_named(tmp_path, settings, message):
    (tmp_path / "edgeclf.toml").write_text(settings)
    assert_refused(edgeclf("export", "model.keras", cwd=tmp_path), message)


def test_predict_prints_a_line_a_text(topics, tmp_path):
    result = edgeclf("predict", topics.out, "w4 w7", "w5 w8")
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["football", "music"]
    assert result.stderr == ""
    (tmp_path / "texts.txt").write_bytes("\ufeffw4\r\n\r\nw5".encode())
    lines = edgeclf("predict", topics.out, "--input", tmp_path / "texts.txt", "--json").stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["football", "cooking", "music"]
    assert list(json.loads(lines[0])) == ["label", "score", "scores"]


def test_predict_marks_a_text_with_no_known_word(topics):
    known, unknown = (
        line.split("\t") for line in edgeclf("predict", topics.out, "w4", "hm").stdout.splitlines()
    )
    assert (len(known), len(unknown)) == (2, 3)
    assert unknown[2].startswith("no known words")


def test_predict_names_what_is_wrong(topics, tmp_path):
    assert_refused(edgeclf("predict", tmp_path, "text"), "not a bundle")
    assert_refused(edgeclf("predict", topics.out), "--input")
    assert_refused(edgeclf("predict", topics.out, "--input", tmp_path / "none.txt"), "none.txt")


@pytest.mark.slow
def test_a_device_with_only_tflite_runtime_predicts_and_benchmarks(topics, old_python, tmp_path):
    assert edgeclf("predict", topics.out, "w4 w7", python=old_python).stdout.startswith("football")
    result = edgeclf(
        "bench", topics.out, "--data", topics.data, "--json", tmp_path / "out.json", python=old_python
    )
    assert "tuned on this same data" in result.stdout
    (report,) = json.loads((tmp_path / "out.json").read_text())["bundles"]
    assert [each["runtime"] for each in report["variants"]] == ["tflite_runtime 2.14.0"] * 2
    assert "edgeclf[onnx]" in report["skipped"]["onnx int8"]


def test_a_missing_extra_gives_its_install_line(topics, old_python, tmp_path):
    assert_refused(edgeclf("export", topics.model, python=old_python, cwd=tmp_path), "edgeclf[export]")
    assert_refused(edgeclf("demo", python=old_python, cwd=tmp_path), "edgeclf[demo]")
    assert_refused(
        edgeclf("predict", topics.out, "w1", "--backend", "onnx", python=old_python), "edgeclf[onnx]"
    )


@pytest.mark.slow
def test_the_demo_learns_and_leaves_a_folder_that_needs_no_flags(tmp_path):
    result = edgeclf("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    labels = [line.split()[0] for line in result.stdout.splitlines() if line.startswith(("posi", "nega"))]
    assert labels == ["positive", "negative"] * 2
    assert edgeclf("export", "--quantize", "int8", cwd=tmp_path / "demo").returncode == 0
    check = json.loads((tmp_path / "demo/bundle/manifest.json").read_text())["check"]
    assert check["files"]["model.tflite"]["check"]["accuracy"] > 85
    plain, slim = (tmp_path / "demo" / each / "model.tflite" for each in ("bundle", "bundle-slim"))
    assert slim.stat().st_size < plain.stat().st_size / 3
    assert "demo/bundle-slim  cpu: tflite int8" in result.stdout
    assert sum(line.startswith("---") for line in result.stdout.splitlines()) == 1
    assert result.stdout.rpartition("\n\n")[2].startswith("On cpu, ship demo/bundle")
    assert len(result.stderr.splitlines()) <= 10, "piped progress is a few lines"


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    assert_refused(edgeclf("demo", "--out", tmp_path), "other files")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_inspect_gives_the_command_for_a_model_and_the_results_of_a_bundle(topics):
    shown = edgeclf("inspect", topics.model).stdout
    assert "SimpleRNN" in shown
    assert "Route: fast" in shown
    assert f"edgeclf export {topics.model} --tokenizer FILE --padding SIDE --truncating SIDE" in shown
    rows = [line.split() for line in edgeclf("inspect", topics.out).stdout.splitlines()]
    assert ["Labels:", "cooking,", "football,", "music"] in rows
    assert [(row[1], row[4], row[-1]) for row in rows if row[:1] == ["model.onnx"]] == [
        ("int8", "600", "intact")
    ]


CUSTOM = """
import keras, pathlib
pathlib.Path("ran").touch()

class Same(keras.Layer):
    def call(self, x):
        return x
"""


@pytest.mark.slow
def test_custom_objects_cleaning_and_label_files_from_the_settings(project, topics, monkeypatch):
    monkeypatch.chdir(project)
    (project / "mine.py").write_text(CUSTOM)
    same = runpy.run_path("mine.py")["Same"]()
    first, *others = models.topic_model().layers
    models.save(models.keras.Sequential([models.keras.Input((12,)), first, same, *others]), project)
    (project / "ran").unlink()
    (project / "names.txt").write_text("a\nb\nc\n")
    (project / "edgeclf.toml").write_text(
        f"[export]\nmodel = 'model.keras'\ntokenizer = '{topics.tokenizer}'\ndata = 'data.csv'\n"
        "format = 'onnx'\nlabels = 'names.txt'\ncustom-objects = 'mine.py:Same'\n"
        "[export.cleaning]\nreplace = [['x', 'w']]\n"
    )
    assert_refused(edgeclf("export"), "--custom-objects MODULE:Same")
    shown = edgeclf("inspect", "model.keras").stdout
    assert "edgeclf export model.keras --custom-objects MODULE:Same" in shown
    assert not (project / "ran").exists(), "a settings file that was only found names no code to run"
    result = edgeclf(
        "export", "--config", project / "edgeclf.toml", "--out", project / "b", cwd=project.parent
    )
    assert result.returncode == 0, result.stderr
    assert all(line.endswith("...") for line in result.stderr.splitlines()), "only progress belongs here"
    assert edgeclf("predict", project / "b", "x4").stdout.startswith("b\t")


def test_a_files_names_cannot_steer_the_terminal(tmp_path):
    layer = {"class_name": "Dense", "config": {"name": "\x1b[2Jdense", "trainable": True}}
    architecture = {"class_name": "Sequential", "config": [layer], "keras_version": "2.1.2"}
    (tmp_path / "model.json").write_text(json.dumps(architecture))
    shown = edgeclf("inspect", tmp_path / "model.json").stdout
    assert r"\x1b[2Jdense" in shown
    assert "model.json --weights FILE" in shown
