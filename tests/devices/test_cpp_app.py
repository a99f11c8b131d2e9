"""The C++ example beside the Python runtime."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tf_keras.preprocessing.text import Tokenizer as KerasTokenizer

from edgeclf import Classifier
from edgeclf.export import ExportOptions, export
from tests.helpers import models
from tests.helpers.environment import lacking
from tests.helpers.models import keras, layers
from tests.helpers.texts import CORPUS

pytestmark = pytest.mark.slow

SOURCE = Path(__file__).parents[2] / "devices/cpp"
TEXTS = [" ".join(CORPUS[at : at + 7]) for at in range(0, 3000, 5)]
LINES = [text.replace("\n", " ").rstrip("\r") for text in TEXTS]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """With the libraries of the system, of CMAKE_PREFIX_PATH, or of `make install-cpp`."""
    if not shutil.which("cmake"):
        lacking("cmake")
    build = tmp_path_factory.mktemp("cpp")
    prefixes = os.pathsep.join([os.environ.get("CMAKE_PREFIX_PATH", ""), str(Path(sys.prefix, "cpp"))])
    environment = os.environ | {"CMAKE_PREFIX_PATH": prefixes}
    if subprocess.run(["cmake", "-S", SOURCE, "-B", build], env=environment).returncode:
        lacking("a C++ compiler, or onnxruntime, ICU and nlohmann-json for it (make install-cpp)")
    subprocess.run(["cmake", "--build", build], check=True)
    return lambda bundle, lines=(): subprocess.run(
        [build / "classify", bundle],
        input="".join(f"{line}\n" for line in lines).encode(),
        capture_output=True,
    )


def with_keras_tokenizer(folder, **settings):
    tokenizer = KerasTokenizer(200, **settings)
    tokenizer.fit_on_texts(CORPUS)
    (folder / "tokenizer.json").write_text(tokenizer.to_json())
    model = models.classifier(layers.Flatten(), length=9, words=200)
    return {"model": model, "tokenizer": folder / "tokenizer.json"}


def with_vectorizer(**settings):
    vectorizer = layers.TextVectorization(200, output_sequence_length=9, **settings)
    vectorizer.adapt([text for text in CORPUS if "[UNK]" not in text and "\x00" not in text])
    body = models.classifier(layers.Flatten(), length=9, words=200)
    return {"model": keras.Sequential([keras.Input((), dtype="string"), vectorizer, body])}


KINDS = {
    "tokenizer": lambda folder: with_keras_tokenizer(folder) | {"padding": "pre", "truncating": "pre"},
    "other separator": lambda folder: (
        with_keras_tokenizer(folder, oov_token="<OOV>", split="--", filters="é’,")
        | {"padding": "post", "truncating": "post"}
    ),
    "vectorizer": lambda folder: with_vectorizer(),
    "n-grams": lambda folder: with_vectorizer(ngrams=2, standardize="lower"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_passes_the_self_check_and_answers_as_python_does(app, kind, tmp_path):
    export(ExportOptions(**KINDS[kind](tmp_path), format=["onnx"], out=tmp_path / "bundle"))
    result = app(tmp_path / "bundle", LINES)
    assert (result.returncode, result.stderr) == (0, b"The self-check passed.\n")
    labels, scores = zip(*(line.split("\t") for line in result.stdout.decode().splitlines()), strict=True)
    expected = Classifier.load(tmp_path / "bundle").predict_batch(LINES)
    assert list(labels) == [each.label for each in expected]
    np.testing.assert_allclose(np.array(scores, float), [each.score for each in expected], atol=1e-4)


def test_it_refuses_other_settings_and_notices_a_wrong_one(app, topics, tmp_path):
    export(replace(topics, cleaning={"stop-words": ["the"]}, out=tmp_path / "cleaned"))
    assert b"does not implement the text setting cleaning" in app(tmp_path / "cleaned").stderr
    assert app(topics.out, ["w4 w7"]).stdout.startswith(b"football")
    file = shutil.copytree(topics.out, tmp_path / "changed") / "manifest.json"
    manifest = json.loads(file.read_text())
    for change, status in (({"split": "character"}, 2), ({"truncating": "post"}, 1)):
        file.write_text(json.dumps(manifest | {"text": manifest["text"] | change}))
        assert app(file.parent).returncode == status
