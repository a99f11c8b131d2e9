"""scikit-learn's vectorizers and joblib's files, against the real libraries."""

import gzip
import json
import pickle
import random
from dataclasses import replace

import joblib
import numpy as np
import pytest
import scipy.sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer, OneHotEncoder

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import ExportOptions, export
from edgeclf.importers.containers import compression
from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.options import VocabularyOptions
from edgeclf.importers.tokenizers.tokenizer_files import read_tokenizer
from edgeclf.importers.tokenizers.word_files import read_names
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers import models
from tests.helpers.texts import PIECES, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:.*(stop_words|will not be used):UserWarning")
MORE_PIECES = [*"한™ℌ´ﬁ①½", "e\u0301", "ab ", " of ", "it's", " x "] + [" "] * 12


def texts(count, seed, longest=12):
    choose = random.Random(seed)
    return ["".join(choose.choices(PIECES + MORE_PIECES, k=choose.randint(0, longest))) for _ in range(count)]


def imported(value, folder, features):
    joblib.dump(value, folder / "vectorizer.joblib")
    return read_tokenizer(folder / "vectorizer.joblib", VocabularyOptions(), features, is_bag=True)


def assert_same_vectors(words, expected, samples):
    ids = Tokenizer(replace(words.spec, length=4000), words.vocabulary).rows(samples)
    np.testing.assert_allclose(
        words.bag.vectors(tf.constant(ids), expected.shape[1]), expected.toarray(), 1e-5
    )


def random_vectorizer(seed):
    choose = random.Random(seed)
    settings = {
        "analyzer": ["word", "word", "char", "char_wb"][seed % 4],
        "lowercase": choose.random() < 0.7,
        "strip_accents": choose.choice([None, "ascii", "unicode"]),
        "ngram_range": choose.choice([(1, 1), (1, 2), (2, 3), (4, 5)] if seed % 4 else [(1, 1)]),
        "stop_words": choose.choice([None, "english", ["ab", "The", "it's"]]),
        "binary": choose.random() < 0.3,
        "max_features": 400,
    }
    if choose.random() < 0.2:
        return CountVectorizer(**settings)
    weighting = {name: choose.random() < 0.6 for name in ("use_idf", "smooth_idf", "sublinear_tf")}
    return TfidfVectorizer(**settings, **weighting, norm=choose.choice([None, "l1", "l2"]))


@pytest.mark.parametrize("seed", range(48))
def test_any_supported_settings_give_the_vectors_of_scikit_learn(tmp_path, seed):
    vectorizer = random_vectorizer(seed).fit(texts(300, seed, 40))
    samples = texts(200, seed + 1) + texts(10, seed, 500)
    assert_same_vectors(
        imported(vectorizer, tmp_path, len(vectorizer.vocabulary_)), vectorizer.transform(samples), samples
    )


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_every_format_gives_the_scores_of_scikit_learn_and_keras(tmp_path, seed):
    vectorizer = random_vectorizer(seed).fit(texts(300, seed, 40))
    (tmp_path / "vectorizer.pkl").write_bytes(pickle.dumps(vectorizer))
    body = [models.layers.Dense(8, "relu"), models.layers.Dense(3, "softmax")]
    model = models.randomize(keras.Sequential([keras.Input((len(vectorizer.vocabulary_),)), *body]))
    data = write_csv(
        tmp_path / "data.csv", [[text] for text in texts(300, seed, 40) if "\0" not in text], ["text"]
    )
    options = ExportOptions(
        model=model, tokenizer=tmp_path / "vectorizer.pkl", data=data, out=tmp_path / "out"
    )
    assert export(replace(options, format=["tflite", "onnx", "c"], quantize="none")).same_ids_as_keras
    samples = texts(100, seed + 1, 50)
    for backend in ("tflite", "onnx", "c"):
        scores = [
            list(each.scores.values())
            for each in Classifier.load(options.out, backend).predict_batch(samples)
        ]
        np.testing.assert_allclose(scores, model(vectorizer.transform(samples).toarray()), atol=1e-4)


def test_a_transformer_beside_a_vectorizer_and_the_form_of_old_versions_are_read(tmp_path):
    samples = texts(200, 0)
    pipeline = make_pipeline(CountVectorizer(), TfidfTransformer(norm="l1")).fit(samples)
    expected, (counter, weighting) = pipeline.transform(samples), pipeline
    for value in (pipeline, {"weights": weighting, "counts": [counter]}):
        assert_same_vectors(imported(value, tmp_path, expected.shape[1]), expected, samples)
    idf = vars(weighting).pop("idf_")
    for layout in ("csr", "dia"):
        weighting._idf_diag = scipy.sparse.diags(idf, format=layout)
        assert_same_vectors(imported(pipeline, tmp_path, expected.shape[1]), expected, samples)


def lemmas(text):
    return text.split()


@pytest.mark.parametrize(
    ("vectorizer", "message"),
    [
        (TfidfVectorizer(token_pattern=r"\w+"), "token_pattern="),
        (TfidfVectorizer(tokenizer=lemmas), "has tokenizer=lemmas.*--preprocess"),
        (CountVectorizer(analyzer=lemmas), "has analyzer=lemmas"),
        (CountVectorizer(tokenizer=str.split), "has tokenizer="),
        (CountVectorizer(preprocessor=json.dumps), "has preprocessor=dumps"),
        (CountVectorizer(dtype=np.int8), "has dtype=int8"),
        (CountVectorizer(analyzer="char", ngram_range=(1, 65)), "ngram_range"),
        (HashingVectorizer(), "names .*HashingVectorizer"),
        (make_pipeline(TfidfVectorizer(), TruncatedSVD(2)), "names .*TruncatedSVD"),
        (CountVectorizer(), "gives 3 features, but the model's input has 9"),
    ],
)
def test_what_a_bundle_cannot_follow_is_refused_by_name(tmp_path, vectorizer, message):
    with pytest.raises(EdgeclfError, match=message):
        imported(vectorizer.fit(["one two", "three"]), tmp_path, 9)


def test_an_unfitted_vectorizer_and_two_of_them_are_refused(tmp_path):
    with pytest.raises(EdgeclfError, match="never fitted"):
        imported(TfidfVectorizer(), tmp_path, 2)
    with pytest.raises(EdgeclfError, match="Save one TfidfVectorizer"):
        imported([TfidfVectorizer().fit(["one two"]) for _ in range(2)], tmp_path, 2)


NAMES = ["glad", "sad", "sì"]


@pytest.mark.parametrize("compress", [0, 1, 3, 6, 9, *((kind, 3) for kind in ("gzip", "bz2", "xz", "lzma"))])
@pytest.mark.parametrize("dtype", [object, str])
def test_joblib_files_are_read_in_each_compression(tmp_path, compress, dtype):
    encoder = LabelEncoder().fit(np.array(NAMES, dtype))
    joblib.dump([np.ones((70, 1000)), encoder, np.zeros(3, ">i2")], tmp_path / "labels", compress)
    assert read_names(tmp_path / "labels") == NAMES
    (tmp_path / "labels").write_bytes((tmp_path / "labels").read_bytes()[:-20])
    with pytest.raises(EdgeclfError, match="damaged"):
        read_names(tmp_path / "labels")


def test_a_compressed_file_is_limited_and_runs_no_code(tmp_path, monkeypatch):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    joblib.dump(np.array([Touch()]), tmp_path / "labels", 3)  # joblib nests a second pickle for this array
    with pytest.raises(EdgeclfError, match="runs no stored code"):
        read_names(tmp_path / "labels")
    assert not (tmp_path / "touched").exists()
    (tmp_path / "labels").write_bytes(gzip.compress(bytes(10_000)))
    monkeypatch.setattr(compression, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(compression.check_unpacked_size, "__defaults__", (100,))
    with pytest.raises(EdgeclfError, match="unpacks to more than the limit"):
        read_names(tmp_path / "labels")


@pytest.mark.parametrize(
    "value",
    [
        {"classes": NAMES},
        [NAMES],
        ({"config": {"max_length": 20, "id2label": dict(enumerate(NAMES))}},),
        {"words": list("abcde"), "classes": np.array(NAMES), "train_y": [[0, 1, 2]]},
        list(zip(NAMES, range(3), strict=True))[::-1],
        MultiLabelBinarizer().fit([NAMES]),
        OneHotEncoder().fit(np.array(NAMES)[:, None]),
    ],
)
def test_one_list_of_names_is_found_in_any_plain_container(tmp_path, value):
    (tmp_path / "labels").write_bytes(pickle.dumps(value))
    assert read_names(tmp_path / "labels", 3) == NAMES


@pytest.mark.parametrize("text", ["glad\rsad\rsì\r", "glad \nsad\t\nsì \n   \n"])
def test_names_on_lines_are_read_as_editors_leave_them(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert read_names(tmp_path / "labels.txt") == NAMES


def test_words_are_found_in_nested_json_and_in_npz(tmp_path):
    words = ["<PAD>", "good", "bad", "film"]
    (tmp_path / "words.json").write_text(json.dumps([{"model": {"labels": NAMES, "vocabulary": words}}]))
    np.savez_compressed(tmp_path / "words.npz", words=words, labels=NAMES)
    for file in tmp_path.iterdir():
        assert read_tokenizer(file, VocabularyOptions(), 4).vocabulary == {
            word: words.index(word) for word in words
        }
        assert read_names(file, 3) == NAMES


@pytest.mark.parametrize(
    ("value", "message"), [(set(NAMES), "set, which has no order"), ([NAMES, NAMES[::-1]], "several lists")]
)
def test_names_whose_order_is_unclear_are_refused(tmp_path, value, message):
    (tmp_path / "labels").write_bytes(pickle.dumps(value))
    with pytest.raises(EdgeclfError, match=message):
        read_names(tmp_path / "labels", 3)
