"""End-to-end tests of `train`, including export and bench on its output."""

import json
import os
import pty
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.data import DataOptions, read_data
from edgeclf.export import ExportOptions, export
from edgeclf.reports.tables import as_grid
from edgeclf.support.settings import read_settings
from edgeclf.training import TrainOptions, train
from edgeclf.training.model_config import ARCHITECTURES
from tests.helpers import models
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.models import keras
from tests.helpers.pages import HOSTILE, Page
from tests.helpers.texts import TOPICS, topic_texts, write_csv

pytestmark = pytest.mark.slow

RECIPES = sorted(Path(__file__).parents[2].glob("export/*.toml"))


def ordered_texts(count, seed=0):
    """Return texts whose classes share all their words, and differ only in the order of two of them."""
    random, rows = np.random.default_rng(seed), []
    for _ in range(count):
        words = [f"w{number}" for number in random.integers(30, size=random.integers(2, 9))]
        label = str(random.choice(["up", "down"]))
        words.insert(random.integers(len(words)), "low high" if label == "up" else "high low")
        rows.append((" ".join(words), label))
    return rows


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("train") / "data.csv", ordered_texts(1200))


@pytest.fixture(scope="module")
def compared(data):
    settings = {"epochs": 8, "patience": 2, "learning_rate": 0.01, "dropout": 0.1, "length": 16}
    return train(TrainOptions(data=data, arch=list(ARCHITECTURES), out=data.parent / "all", **settings))


def settings_in(folder, command):
    return read_settings(folder / "edgeclf.toml", command)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_architecture_learns_exports_and_benchmarks(compared, arch):
    (model,) = (each for each in compared.models if each.design.arch == arch)
    assert model.scores["test"].accuracy > 93
    assert model.exported.size_bytes == (model.folder / "bundle" / model.exported.file).stat().st_size
    variants = bench(BenchOptions(**settings_in(model.folder, "bench"))).bundles[0].variants
    accuracies = {each.name: each.scores.accuracy for each in variants}
    assert accuracies["keras float32"] == pytest.approx(model.scores["test"].accuracy)
    assert min(accuracies["tflite int8"], accuracies["onnx int8"]) > 93


def test_the_models_load_in_plain_keras(compared):
    script = (
        "import keras, sys; print(*(keras.models.load_model(each).count_params() for each in sys.argv[1:]))"
    )
    files = [each.folder / "model.keras" for each in compared.models]
    counts = subprocess.check_output([sys.executable, "-c", script, *files]).split()
    assert list(map(int, counts)) == [each.parameters for each in compared.models]


@pytest.mark.parametrize("arch", ["gru", "lstm", "bilstm", "bilstm-stacked"])
def test_padding_changes_nothing_in_a_masked_model(compared, arch):
    model = keras.models.load_model(compared.folder / arch / "model.keras")
    ids = np.array([[5, 6, 7, 8]])
    np.testing.assert_allclose(model(np.pad(ids, [(0, 0), (0, 30)])), model(ids), rtol=1e-4)


def test_a_comparison_has_its_table_and_charts_and_leads_to_the_best(compared):
    html = (compared.folder / "report.html").read_text()
    for title in (
        "int8 latency (µs)",
        "Loss by epoch",
        "Confusion matrix of train",
        "Confusion matrix of test",
    ):
        assert f'alt="{title}"' in html
    header, *rows = as_grid([model.row() for model in compared.models])
    assert (len(rows), header[-1]) == (len(ARCHITECTURES), "model only (µs)")
    assert settings_in(compared.folder, "export")["model"] == compared.folder / compared.best / "model.keras"


def test_three_commands_need_no_flags_and_hostile_labels_stay_text(tmp_path):
    names = dict(zip(TOPICS, [HOSTILE, '=a,"b"', "🙂"], strict=True))
    write_csv(tmp_path / "data.csv", [(text, names[label]) for text, label in topic_texts(900)])
    result = edgeclf("train", "--data", "data.csv", cwd=tmp_path)
    assert "Trained on the CPU" in result.stdout or "Trained on a GPU" in result.stdout, result.stderr
    folder = tmp_path / "trained"
    assert "script" not in Page((folder / "report.html").read_text()).tags
    assert edgeclf("export", "--quantize", "int8", cwd=folder).returncode == 0
    assert edgeclf("bench", "--json", "bench.json", cwd=folder).returncode == 0
    run = json.loads((folder / "bench.json").read_text())["bundles"][0]
    assert not run["tuned_on_this_data"]
    assert run["rows"] == len((folder / "test.jsonl").read_text().splitlines())
    assert Classifier.load(folder / "bundle").predict("w5 w8 w11 w14").label == "🙂"
    assert_refused(edgeclf("train", "--data", "data.csv", cwd=tmp_path), "--overwrite")


def weights(report):
    return np.concatenate(
        [each.ravel() for each in keras.models.load_model(report.folder / "model.keras").get_weights()]
    )


def test_the_seed_decides_the_weights_and_the_best_epoch_is_restored(tmp_path):
    random = np.random.default_rng(0)
    rows = [(text, random.choice(["a", "b"])) for text, _ in topic_texts(300)]  # nothing to learn
    options = TrainOptions(
        data=write_csv(tmp_path / "data.csv", rows), arch="cnn", patience=3, learning_rate=0.02
    )
    first, other = (train(replace(options, out=tmp_path / str(seed), seed=seed)) for seed in (0, 1))
    write_csv(options.data, rows[::-1])
    np.testing.assert_array_equal(weights(train(replace(options, out=tmp_path / "again"))), weights(first))
    assert not np.array_equal(weights(other), weights(first))
    (model,) = first.models
    assert model.best_epoch < len(model.epochs) < 100
    assert model.scores["validation"].loss == pytest.approx(
        model.epochs[model.best_epoch - 1].validation_loss
    )
    assert model.scores["validation"].accuracy == max(each.validation_accuracy for each in model.epochs)


def test_balanced_weights_save_a_rare_class(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        (
            f"{'sign' if at % 5 == 0 else 'none'} w{random.integers(9)} n{at}",
            "rare" if at % 20 == 0 else "usual",
        )
        for at in range(2000)
    ]
    options = TrainOptions(data=write_csv(tmp_path / "data.csv", rows), words=12, epochs=5)
    plain, balanced = (
        train(replace(options, class_weight=each, out=tmp_path / each))
        .models[0]
        .scores["test"]
        .balanced_accuracy
        for each in ("none", "balanced")
    )
    assert plain < 65 < 85 < balanced


def test_ctrl_c_keeps_the_best_model(data, tmp_path):
    command = [sys.executable, "-m", "edgeclf", "train", "--data", data, "--epochs=9999", "--patience=9999"]
    screen, terminal = pty.openpty()  # each epoch is printed only to a terminal
    with (
        subprocess.Popen(
            command,
            cwd=tmp_path,
            stderr=terminal,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child,
        os.fdopen(screen) as lines,
    ):
        os.close(terminal)
        next(line for line in lines if "epoch 3:" in line)
        os.kill(child.pid, signal.SIGINT)
        with suppress(OSError):  # the end of a terminal's output
            lines.read()
        child.wait(timeout=120)
    assert child.returncode == 130
    # With nothing but the model's path, export finds the rest.
    report = export(ExportOptions(model=tmp_path / "trained/model.keras", out=tmp_path / "bundle"))
    assert report.files["model.tflite"].check.accuracy > 93


def test_ctrl_c_while_saving_loses_nothing(data, tmp_path, monkeypatch):
    monkeypatch.setattr("edgeclf.training.folder._write_split", lambda *_: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        train(TrainOptions(data=data, epochs=1, out=tmp_path))
    signal.signal(signal.SIGINT, before)
    assert (tmp_path / "model.keras").exists()


@pytest.mark.parametrize("arch", ["gru", "bow"])
def test_ids_are_data_too(tmp_path, arch):
    rows = topic_texts(600)
    ids = keras.utils.pad_sequences([[int(word[1:]) for word in text.split()] for text, _ in rows], 14)
    np.savez(tmp_path / "data.npz", ids=ids, labels=[label for _, label in rows])
    report = train(TrainOptions(data=tmp_path / "data.npz", arch=arch, epochs=8, out=tmp_path / "out"))
    export(ExportOptions(**settings_in(report.folder, "export"), quantize="fp16"))
    assert Classifier.load(report.folder / "bundle").predict_ids([4, 7, 10, 13]).label == "football"


def test_a_script_without_spaces_is_split_into_characters(tmp_path):
    rows = [
        ("".join(chr(0x4E00 + int(word[1:])) for word in text.split()), label)
        for text, label in topic_texts(600)
    ]
    (model,) = train(
        TrainOptions(data=write_csv(tmp_path / "data.csv", rows), epochs=5, out=tmp_path / "out")
    ).models
    assert model.design.tokenize == "characters"
    assert model.scores["test"].accuracy > 80


def test_no_file_of_the_user_is_overwritten(data, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    options = TrainOptions(data=data, out=tmp_path, overwrite=True, epochs=1)
    with pytest.raises(EdgeclfError, match="other files"):
        train(options)
    assert (tmp_path / "model.keras").read_text() == "mine"
    folder = train(options := replace(options, out=tmp_path / "out")).folder
    with pytest.raises(EdgeclfError, match="its own data"):
        train(replace(options, data=folder / "train.jsonl"))
    before = (folder / "model.keras").read_bytes()
    with pytest.raises(EdgeclfError, match="diverged"):
        train(replace(options, arch="cnn", learning_rate=1e30))
    assert (folder / "model.keras").read_bytes() == before


def test_the_text_file_of_another_model_is_not_taken(compared, tmp_path):
    (tmp_path / "text.json").write_bytes((compared.folder / "gru/text.json").read_bytes())
    with pytest.raises(EdgeclfError, match="--tokenizer"):
        export(ExportOptions(model=models.save(models.topic_model(), tmp_path), out=tmp_path / "bundle"))


def test_the_vocabulary_holds_no_word_of_the_other_splits(tmp_path):
    rows = [(f"{text} only{at} only{at}", label) for at, (text, label) in enumerate(topic_texts(100))]
    data = write_csv(tmp_path / "data.csv", rows)
    folder = train(TrainOptions(data=data, min_texts=1, epochs=1, out=tmp_path / "out")).folder
    vocabulary = json.loads((folder / "text.json").read_text())["vocabulary"]
    for part in ("train", "validation", "test"):
        texts = read_data(DataOptions(data=folder / f"{part}.jsonl")).texts
        assert {text.split()[-1] in vocabulary for text in texts} == {part == "train"}


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_serves_train_and_export(recipe):
    options = TrainOptions(**read_settings(recipe, "train"))
    assert ExportOptions(**read_settings(recipe, "export")).model == options.out / "model.keras"
    assert options.model_config(options.arch[0]).words == tomllib.loads(recipe.read_text())["train"]["words"]


def test_a_recipe_runs_through_the_commands_on_other_data(tmp_path):
    assert len(RECIPES) == 10
    write_csv(tmp_path / "data.csv", topic_texts(900))
    flags = ["--config", RECIPES[-1], "--data", "data.csv", "--out", "here", "--epochs", "30"]
    assert "gru" in edgeclf("train", *flags, cwd=tmp_path).stdout
    result = edgeclf("export", "here/model.keras", "--config", RECIPES[-1], cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert Classifier.load(tmp_path / "bundle").labels == list(TOPICS)
