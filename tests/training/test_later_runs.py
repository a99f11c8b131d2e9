"""How a training folder handles other models, later runs and the user's edits."""

import shutil
from dataclasses import replace

import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.export import ExportOptions, export
from edgeclf.runtime.bundle import Bundle
from edgeclf.support.settings import read_settings
from edgeclf.training import TrainOptions, train
from tests.helpers import models
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.texts import topic_texts, write_csv

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    data = write_csv(folder / "data.csv", topic_texts(400))
    options = TrainOptions(data=data, epochs=3, out=folder / "trained")
    train(options)
    export(ExportOptions(model=options.out / "model.keras", format=["onnx"], out=options.out / "bundle"))
    return options


@pytest.fixture
def options(original, tmp_path):
    return replace(original, out=shutil.copytree(original.out, tmp_path / "trained"), overwrite=True, seed=1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_settings_of_one_model_never_apply_to_another(options, tmp_path):
    other = train(replace(options, out=tmp_path / "other")).folder
    result = edgeclf("export", "../other/model.keras", "--format", "onnx", cwd=options.out)
    assert "Ignoring tokenizer, data in edgeclf.toml" in result.stderr
    export(ExportOptions(model=other / "model.keras", format=["onnx"], out=other / "bundle"))
    assert Bundle(options.out / "bundle").checksums == Bundle(other / "bundle").checksums
    with pytest.raises(EdgeclfError, match="belongs to another model"):
        export(
            ExportOptions(
                model=other / "model.keras", tokenizer=options.out / "text.json", out=tmp_path / "b"
            )
        )
    shutil.copyfile(other / "model.keras", options.out / "model.keras")
    assert_refused(edgeclf("export", cwd=options.out), "written for another model")


def test_a_model_that_was_saved_again_takes_its_text_file_by_the_flag(options, tmp_path):
    model = models.save(models.keras.saving.load_model(options.out / "model.keras"), tmp_path)
    export(ExportOptions(model=model, tokenizer=options.out / "text.json", out=tmp_path / "bundle"))
    assert Bundle(tmp_path / "bundle").vocabulary() == Bundle(options.out / "bundle").vocabulary()


@pytest.mark.parametrize(
    ("arch", "cause"), [(["bow"], "has changed"), (["bow", "cnn"], "redrawn the splits")]
)
def test_a_bundle_that_a_later_run_left_behind_is_refused(options, arch, cause):
    train(replace(options, arch=arch))
    with pytest.raises(EdgeclfError, match=f"is stale: .*{cause}"):
        bench(BenchOptions(**read_settings(options.out / "edgeclf.toml", "bench")))


def test_ctrl_c_never_replaces_a_finished_model(options):
    def press_ctrl_c(step):
        if "epoch 1:" in step:
            raise KeyboardInterrupt

    before = contents(options.out)
    report = train(options, press_ctrl_c)
    assert contents(options.out) == before
    assert (report.interrupted, report.folder) == (True, options.out / "unfinished")
    assert contents(report.folder).keys() == before.keys()
    train(options)
    assert contents(options.out)["model.keras"] != before["model.keras"]
    assert sorted(each.name for each in options.out.iterdir() if each.is_dir()) == ["bundle", "unfinished"]


@pytest.mark.parametrize("arch", [["bow"], ["bow", "cnn"]])
def test_overwrite_keeps_the_users_settings_and_follows_the_new_model(options, arch):
    file = options.out / "edgeclf.toml"
    edited = (
        file.read_text().partition("\n")[2].replace('out = "bundle"', 'out = "mine"  # ours\nmax-drop = 1')
    )
    file.write_bytes(content := f"\ufeff{edited}\n[predict]\njson = true\n".replace("\n", "\r\n").encode())
    report = train(replace(options, arch=arch))
    best = next(each.folder for each in report.models if each.design.arch == report.best)
    assert read_settings(file, "export")["tokenizer"] == best / "text.json"
    assert file.read_bytes().replace(f"{report.best}/".encode(), b"") == content


def test_of_two_runs_into_one_new_folder_the_later_keeps_its_model_aside(options, tmp_path):
    options = replace(options, out=tmp_path / "new", overwrite=False)

    def start_another(step):
        if "epoch 1:" in step:
            train(replace(options, seed=2))

    with pytest.raises(EdgeclfError, match=r"(?s)holds an earlier model.*unfinished"):
        train(options, start_another)
    assert contents(options.out)["model.keras"] != contents(options.out / "unfinished")["model.keras"]
