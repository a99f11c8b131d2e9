import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError, Result
from edgeclf.runtime import backends
from tests.helpers.texts import TOPICS, WORDS, topic_texts

TEXTS = [text for text, _ in topic_texts(80, seed=5, longest=20)] + ["", "no known word"]


@pytest.fixture(params=backends.FORMATS)
def classifier(request, topics):
    return Classifier.load(topics.out, request.param)


def test_predict_gives_the_label_and_all_scores(classifier):
    result = classifier.predict("W4, w7! w10")
    assert result.label == "football"
    assert list(result.scores) == list(TOPICS)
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


@pytest.mark.parametrize("ids", [[-1], [WORDS], [1.5], [[1], [2]], [[1], [2, 3]], "w1"])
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
        ("manifest.json", lambda content: content.replace(b'version": 1', b'version": 99'), "Upgrade"),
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
    assert not {"tensorflow", "keras", "click", "onnx", "pandas", "matplotlib"} & set(modules)
    assert all(name.startswith("edgeclf.runtime") for name in modules if name.startswith("edgeclf."))


def test_the_self_check_examples_hold(classifier, topics):
    for example in json.loads((topics.out / "selfcheck.json").read_text()):
        assert classifier.encode(example["text"]).tolist() == example["ids"]
        scores = list(classifier.predict(example["text"]).scores.values())
        assert scores == pytest.approx(example["scores"]["tflite"], abs=1e-4)


def test_a_pickled_classifier_needs_no_folder_in_a_worker_process(topics, tmp_path):
    folder = shutil.copytree(topics.out, tmp_path / "bundle")
    classifiers = [Classifier.load(folder, format, threads=2) for format in backends.FORMATS]
    shutil.rmtree(folder)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for classifier in classifiers:
            assert pool.map(classifier.predict, TEXTS, 50) == list(map(classifier.predict, TEXTS))


@pytest.mark.parametrize("format", backends.FORMATS)
@pytest.mark.parametrize("count", [1, 2, 7, 3100])
def test_threads_share_a_batch_and_keep_its_order(topics, format, count):
    classifier, texts = Classifier.load(topics.out, format, threads=3), (TEXTS * 40)[-count:]
    for text, result in zip(texts, classifier.predict_batch(texts), strict=True):
        alone = classifier.predict(text)
        assert result.scores == pytest.approx(alone.scores, abs=1e-5)
        assert (result.truncated, result.no_known_words) == (alone.truncated, alone.no_known_words)


@pytest.mark.parametrize(
    ("text", "truncated", "unknown"),
    [
        ("", False, True),
        ("zzz \0 \ud800", False, True),
        ("\udfff w4", False, False),
        ("w4 " * 12, False, False),
        ("w4 " * 13, True, False),
        (lambda: "w4 " * 17_000_000, True, False),
        (lambda: "x" * 50_000_000, False, True),
    ],
    ids=range(7),
)
def test_any_text_gets_an_answer_that_says_what_was_lost(classifier, text, truncated, unknown):
    result = classifier.predict(text() if callable(text) else text)
    assert (result.truncated, result.no_known_words) == (truncated, unknown)
    assert sum(result.scores.values()) == pytest.approx(1)


def test_the_same_is_said_of_ids(classifier):
    results = map(classifier.predict_ids, ([], [4] * 13, [0] * 30 + [4]))
    assert [(each.truncated, each.no_known_words) for each in results] == [(0, 1), (1, 0), (0, 0)]


@pytest.mark.parametrize(
    "change",
    [
        {"labels": ["a", "b"]},
        {"labels": ["a", "a", "b"]},
        {"labels": "abc"},
        {"labels": [1, 2, 3]},
        {"backends": ["../../other"]},
        {"backends": []},
        {"checksums": {}},
        {"checksums": {"../secret": ""}},
        {"checksums": {"/etc/passwd": ""}},
        {"id_count": 5},
        {"id_count": None},
        {"text": {"length": 13}},
        {"text": {"length": 10**12}},
        {"text": {"padding": "left"}},
        {"text": {"separator": ""}},
        {"text": {"unknown_id": 60}},
        {"text": {"stemming": True}},
    ],
    ids=str,
)
def test_a_manifest_that_cannot_be_right_is_refused(topics, tmp_path, change):
    file = shutil.copytree(topics.out, tmp_path / "bundle") / "manifest.json"
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps(manifest | change | {"text": manifest["text"] | change.get("text", {})}))
    with pytest.raises(EdgeclfError, match="damaged"):
        Classifier.load(file.parent)


def test_a_partial_bundle_is_refused(topics, tmp_path):
    file = shutil.copytree(topics.out, tmp_path / "bundle") / "vocabulary.json"
    file.unlink()
    with pytest.raises(EdgeclfError, match="Copy the whole bundle"):
        Classifier.load(file.parent)
    os.mkfifo(file)
    with pytest.raises(EdgeclfError, match="Not a plain file"):
        Classifier.load(file.parent)


def test_tflite_runtime_with_numpy_2_gets_the_fix(topics, monkeypatch):
    monkeypatch.setattr(backends, "find_spec", lambda name: name == "tflite_runtime")
    with pytest.raises(EdgeclfError, match='pip install "numpy<2"'):
        Classifier.load(topics.out)


def test_a_result_is_a_plain_dataclass_to_its_users(classifier):
    record = asdict(classifier.predict("w4 w7"))
    assert list(json.loads(json.dumps(record))["scores"]) == list(TOPICS)
    assert pickle.loads(pickle.dumps(classifier.predict("w4 w7"))) == Result(**record)
