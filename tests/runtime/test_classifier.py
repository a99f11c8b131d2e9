import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.runtime import backends
from tests import models

TEXTS = [text for text, _ in models.topic_texts(80, seed=5, longest=20)] + ["", "no known word"]


@pytest.fixture(params=backends.FORMATS)
def classifier(request, topics):
    return Classifier.load(topics.out, request.param)


def test_predict_gives_the_label_and_all_scores(classifier):
    result = classifier.predict("W4, w7! w10")
    assert result.label == "football"
    assert list(result.scores) == list(models.TOPICS)
    assert result.score == result.scores["football"] > 0.9
    assert sum(result.scores.values()) == pytest.approx(1)


def test_a_batch_equals_single_texts_in_order(classifier):
    for text, result in zip(TEXTS, classifier.predict_batch(iter(TEXTS)), strict=True):
        assert result.scores == pytest.approx(classifier.predict(text).scores, abs=1e-5)
    assert classifier.predict_batch([]) == []


def test_encode_and_predict_ids_match_predict(classifier):
    ids = classifier.encode("w5 unknown w8")
    np.testing.assert_array_equal(ids, np.array([0] * 10 + [5, 8], np.int32), strict=True)
    assert classifier.predict_ids(ids) == classifier.predict_ids([5, 8]) == classifier.predict("w5 w8")


@pytest.mark.parametrize("ids", [[-1], [models.WORDS], [1.5], [[1], [2]], [[1], [2, 3]], "w1"])
def test_bad_ids_never_reach_the_runtime(classifier, ids):
    with pytest.raises(EdgeclfError):
        classifier.predict_ids(ids)


@pytest.mark.parametrize("text", [None, b"w1", float("nan")])
def test_a_text_must_be_a_string(classifier, text):
    for call in (classifier.predict, classifier.encode, lambda text: classifier.predict_batch([text])):
        with pytest.raises(EdgeclfError, match="must be a str"):
            call(text)


def test_threads_can_share_a_classifier(classifier):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(classifier.predict, TEXTS * 20)) == list(map(classifier.predict, TEXTS)) * 20


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.tflite", lambda content: content[:-9], "checksum"),
        ("vocabulary.json", lambda content: b"{}", "checksum"),
        ("manifest.json", lambda content: content[:50], "damaged"),
        ("manifest.json", lambda content: content.replace(b'version": 1', b'version": 3'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(topics, tmp_path, name, change, message):
    file = shutil.copytree(topics.out, tmp_path / "bundle") / name
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(EdgeclfError, match=message):
        Classifier.load(tmp_path / "bundle", "tflite")


def test_without_a_runtime_the_error_has_the_install_line(topics, monkeypatch):
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    with pytest.raises(EdgeclfError, match=r'pip install "edgeclf\[onnx\]"'):
        Classifier.load(topics.out)


def test_the_runtime_imports_no_framework(topics):
    script = "import sys, edgeclf; edgeclf.Classifier.load(sys.argv[1]).predict('w1'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, topics.out], text=True).split()
    assert not {"tensorflow", "keras", "typer", "onnx"} & set(modules)
    assert all(name.startswith("edgeclf.runtime") for name in modules if name.startswith("edgeclf."))


def test_the_self_check_examples_hold(classifier, topics):
    for example in json.loads((topics.out / "selfcheck.json").read_text()):
        assert classifier.encode(example["text"]).tolist() == example["ids"]
        scores = list(classifier.predict(example["text"]).scores.values())
        assert scores == pytest.approx(example["scores"]["tflite"], abs=1e-4)
