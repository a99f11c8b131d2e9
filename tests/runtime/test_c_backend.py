"""`Classifier.load(bundle, backend="c")`, its cache, and whose C `verify` runs."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.runtime import c_compiler
from edgeclf.runtime.backends import open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.self_check import verify
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.texts import WORDS, topic_texts

TEXTS = ["", "?!", "W3, w4\0 \ud800", *(text for text, _ in topic_texts(300, 1, longest=20))]


@pytest.fixture
def new_user(topics_in_c, tmp_path, monkeypatch):
    """An empty cache, as on a machine that did not export the bundle."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/edgeclf"


@pytest.fixture
def only_c(topics_in_c, tmp_path):
    folder = shutil.copytree(topics_in_c.out, tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"backends": []}))
    return folder


def test_it_answers_as_the_tflite_file_does(topics_in_c):
    in_c, in_tflite = (Classifier.load(topics_in_c.out, backend) for backend in ("c", "tflite"))
    for text in TEXTS:
        result, expected = in_c.predict(text), in_tflite.predict(text)
        assert result.scores == pytest.approx(expected.scores, abs=0.03)
        assert (result.truncated, result.no_known_words) == (expected.truncated, expected.no_known_words)
        assert in_c.encode(text).tolist() == in_tflite.encode(text).tolist()
        assert in_c.predict_ids(in_c.encode(text)).scores == result.scores
    with pytest.raises(EdgeclfError, match="must be a str, not bytes"):
        in_c.predict(b"w3")


def test_threads_batches_and_pickled_copies_give_the_same_results(topics_in_c):
    classifier = Classifier.load(topics_in_c.out, "c", threads=3)
    expected = list(map(classifier.predict, TEXTS))
    assert classifier.predict_batch(TEXTS) == expected
    assert pickle.loads(pickle.dumps(classifier)).predict_batch(TEXTS) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(classifier.predict, TEXTS * 10)) == expected * 10


@pytest.mark.parametrize(
    "row", [np.full(12, WORDS, np.int32), np.full(12, -1, np.int32), np.ones(3, np.int32)]
)
def test_bad_ids_never_reach_the_weights(topics_in_c, row):
    backend = open_backend("c", Bundle(topics_in_c.out).read_model("c/model.c"))
    with pytest.raises(EdgeclfError, match="12 int32 token ids within its vocabulary"):
        backend.run(row[None])


def test_it_compiles_once_into_a_private_cache(topics_in_c, new_user, monkeypatch):
    expected = Classifier.load(topics_in_c.out, "c").predict("w3")
    assert (new_user / "c").stat().st_mode & 0o077 == 0
    monkeypatch.setattr(c_compiler, "find_compiler", lambda: None)
    assert Classifier.load(topics_in_c.out, "c").predict("w3") == expected
    monkeypatch.setattr(c_compiler, "_cpu_features", lambda: "another CPU")
    with pytest.raises(EdgeclfError, match="No C compiler is installed"):
        Classifier.load(topics_in_c.out, "c")


def test_it_works_without_a_writable_cache(topics_in_c, new_user):
    new_user.parent.write_text("a file, where the folder should be")
    assert Classifier.load(topics_in_c.out, "c").predict("w3 w6").label == "cooking"


def test_c_is_never_run_unless_it_is_named(topics_in_c, only_c, new_user):
    Classifier.load(topics_in_c.out)
    with pytest.raises(EdgeclfError, match='pass backend="c"'):
        Classifier.load(only_c)
    assert not new_user.exists()


@pytest.mark.parametrize("backend", ['"c"', '["c"]'])
def test_settings_that_came_with_a_bundle_cannot_run_its_c(only_c, new_user, backend):
    (only_c / "edgeclf.toml").write_text(f"[predict]\nbackend = {backend}\n[verify]\ntrust-code = true\n")
    assert_refused(edgeclf("predict", ".", "w3", cwd=only_c), "--backend c")
    assert_refused(edgeclf("verify", ".", cwd=only_c), "--trust-code")
    assert not new_user.exists()
    assert edgeclf("predict", ".", "w3", "--config", "edgeclf.toml", cwd=only_c).stdout.startswith("cooking")


def test_a_changed_header_is_refused(only_c):
    (only_c / "c/model.h").write_text("#error")
    with pytest.raises(EdgeclfError, match=r"model\.h does not match its checksum"):
        Classifier.load(only_c, "c")


def test_verify_runs_the_c_that_this_user_exported(topics_in_c):
    in_c = verify(topics_in_c.out)[-1]
    assert (in_c.backend, in_c.examples, in_c.failed) == ("c", 8, False)


def test_verify_runs_other_c_only_with_trust_code(topics_in_c, only_c, new_user):
    assert "c: skipped. It is code" in edgeclf("verify", topics_in_c.out).stdout
    assert_refused(edgeclf("verify", only_c), "pass --trust-code")
    assert not new_user.exists()
    assert "c on this CPU: passed" in edgeclf("verify", only_c, "--trust-code").stdout
