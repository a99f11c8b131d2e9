"""Damaged or oversized input ends in a short message: no traceback, and no hang."""

import hashlib
import json
import resource
import shutil

import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.data import Data
from edgeclf.data.labels import checked_names, output_indices
from tests.helpers import models
from tests.helpers.commands import assert_refused, edgeclf

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.fixture
def edited(topics, tmp_path):
    def edit(change):
        folder = shutil.copytree(topics.out, tmp_path / "bundle")
        manifest = json.loads((folder / "manifest.json").read_text())
        change(manifest)
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return edit


def test_reversed_labels_fail_verify(edited):
    assert_refused(
        edgeclf("verify", edited(lambda manifest: manifest["labels"].reverse())), "changed after export"
    )


@pytest.mark.parametrize("text", [{"ngrams": [10**9]}, {"ngrams": [1] * 10**5}, {"length": 10**12}])
def test_absurd_text_settings_are_refused(edited, text):
    folder = edited(lambda manifest: manifest["text"].update(text))
    assert_refused(edgeclf("predict", folder, "w3 w4", "--tokens", timeout=60), "damaged")


@pytest.mark.parametrize(
    ("change", "commands"),
    [
        (lambda manifest: manifest.update(quantize=None), ["verify", "bench"]),
        (lambda manifest: manifest.pop("keras"), ["bench", "inspect"]),
        (lambda manifest: manifest.update(check=[]), ["inspect"]),
        (lambda manifest: manifest.update(slim=3), ["bench", "inspect"]),
    ],
)
def test_a_damaged_manifest_is_named_by_the_commands_that_need_the_entry(edited, change, commands):
    folder = edited(change)
    for command in commands:
        assert_refused(edgeclf(command, folder), "damaged")
    assert Classifier.load(folder).predict("w4").label == "football"


def test_deeply_nested_files_are_named(edited, tmp_path):
    checksum = hashlib.sha256(DEEP.encode()).hexdigest()
    folder = edited(lambda manifest: manifest["checksums"].update({"vocabulary.json": checksum}))
    (folder / "vocabulary.json").write_text(DEEP)
    assert_refused(edgeclf("predict", folder, "w3"), "vocabulary.json is damaged")
    for depth, message in [(100_000, "nested too deeply"), (300, "plain list")]:
        (tmp_path / "edgeclf.toml").write_text(f"[bench]\nbundles = {'[' * depth}{']' * depth}")
        assert_refused(edgeclf("bench", cwd=tmp_path), message)


def in_3_gb():
    resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)


@pytest.mark.slow
def test_a_large_file_of_tiny_rows_is_refused_in_little_memory(tmp_path):
    (tmp_path / "data.csv").write_text("text,label\n" + "a,0\nb,1\n" * 12_500_000)
    assert_refused(
        edgeclf("train", "--data", "data.csv", cwd=tmp_path, preexec_fn=in_3_gb), "limit of 5,000,000"
    )


def test_records_with_a_key_of_their_own_each_take_little_memory(tmp_path):
    records = (json.dumps({"text": f"t{row}", "label": "only", f"key{row}": 1}) for row in range(30_000))
    (tmp_path / "data.jsonl").write_text("\n".join(records))
    result = edgeclf("train", "--data", "data.jsonl", cwd=tmp_path, preexec_fn=in_3_gb)
    assert_refused(result, "Every text of data.jsonl has the label 'only'")


def test_a_list_of_labels_is_cut_between_two_names():
    names = [f"label_number_{at}" for at in range(77)]
    with pytest.raises(EdgeclfError, match=r"label_number_\d+ and \d+ more\. "):
        output_indices(Data("data.csv", [""], ["other"]), names)
    with pytest.raises(EdgeclfError, match=r"'label_number_\d+' and \d+ more\.$"):
        checked_names(names, 3)


WITHOUT_KWARGS = """
import keras

class Twice(keras.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def call(self, x):
        return self.factor * x
"""


@pytest.mark.slow
def test_inspect_names_a_custom_layer_and_loads_it_without_kwargs(tmp_path):
    (tmp_path / "mine.py").write_text(WITHOUT_KWARGS)
    exec(WITHOUT_KWARGS, names := {"__name__": "mine"})
    model = models.save(models.classifier(names["Twice"](2), models.layers.Flatten()), tmp_path)
    assert "--custom-objects MODULE:Twice" in edgeclf("inspect", model).stdout
    assert (
        "Route: general" in edgeclf("inspect", model, "--custom-objects", f"{tmp_path}/mine.py:Twice").stdout
    )


@pytest.mark.slow
def test_a_model_with_two_outputs_gets_one_line(tmp_path):
    ids = models.keras.Input((5,))
    x = models.layers.Flatten()(models.layers.Embedding(9, 2)(ids))
    model = models.keras.Model(ids, [models.layers.Dense(2, "softmax", name=name)(x) for name in "ab"])
    result = edgeclf("export", models.save(model, tmp_path), "--ids-only", cwd=tmp_path)
    assert (
        result.stderr.splitlines()[-1]
        == f"edgeclf: {tmp_path}/model.keras has 2 outputs. Pass --output with one of: a, b."
    )
    assert_refused(result, "2 outputs")
