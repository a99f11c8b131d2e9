"""`train` for each task, its linear solver, and word vectors."""

import gzip
import json

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.export import ExportOptions, export
from edgeclf.importers.bag import Bag
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.training import TrainOptions, train
from edgeclf.training.encoding import EncodedSplit
from edgeclf.training.linear import bag_matrix
from edgeclf.training.word_vectors import initial_table
from tests.helpers.models import keras
from tests.helpers.tasks import TAGS, priced_rows, tagged_rows
from tests.helpers.texts import WORDS, topic_texts, write_csv


def exported(report, **settings):
    return export(
        ExportOptions(model=report.folder / "model.keras", out=report.folder / "bundle", **settings)
    )


def benched(report):
    return bench(BenchOptions(bundles=[report.folder / "bundle"], data=report.folder / "test.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"arch": "gru", "epochs": 12, "learning_rate": 0.02, "dropout": 0}], ids=["bow", "gru"]
)
@pytest.mark.parametrize("task", ["multi-label", "regression"])
def test_the_task_follows_from_the_labels_and_reaches_the_bundle(tmp_path, task, settings):
    rows, header = (
        (priced_rows(900), ("text", "label")) if task == "regression" else (tagged_rows(900), ("text", *TAGS))
    )
    report = train(
        TrainOptions(data=write_csv(tmp_path / "data.csv", rows, header), out=tmp_path / "out", **settings)
    )
    test = report.models[0].scores["test"]
    assert test.rmse < 350 if task == "regression" else test.micro_f1 > 95
    bundle = exported(report, format=["tflite"], data=report.folder / "test.jsonl")
    assert bundle.rule.task == task
    for metric in ("micro_f1", "rmse"):  # the saved model scores as it did in training
        assert (getattr(bundle.keras_scores, metric) or 0) == pytest.approx(
            getattr(test, metric) or 0, rel=1e-3
        )


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    data, test = (write_csv(folder / f"{rows}.csv", topic_texts(rows, seed=rows)) for rows in (400, 3000))
    return train(TrainOptions(data=data, test=test, out=folder / "out"))


def test_the_default_model_is_calibrated_and_learns_from_the_whole_file(default):
    (model,) = default.models
    assert model.scores["test"].calibration_error < 0.05
    assert (model.design.tokenize, model.solution.refitted) == ("subwords", True)


def test_an_automatic_threshold_comes_from_texts_that_were_held_out(default):
    report = exported(default, threshold="auto", format=["onnx"])
    assert "optimistic" in " ".join(report.notes)
    rows = topic_texts(3000, seed=5)
    results = Classifier.load(report.folder).predict_batch(text for text, _ in rows)
    right = [
        each
        for each, (_, label) in zip(results, rows, strict=True)
        if max(each.scores, key=each.scores.get) == label
    ]
    assert np.mean([each.label is not None for each in right]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.slow
def test_a_misspelled_word_is_recognized_and_many_labels_give_a_small_report(tmp_path):
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("abcdefghijklmnop"), 9)) for _ in range(205)]
    rows = [(f"{start} {name}", name) for name in names for start in ("get", "show", "find", "open", "list")]
    report = train(TrainOptions(data=write_csv(tmp_path / "data.csv", rows), out=tmp_path / "out"))
    classifier = Classifier.load(exported(report, format=["tflite"]).folder)
    assert [classifier.predict(f"get {name[:4]}{name[5:]}").label for name in names] == names
    assert len(json.dumps(benched(report).as_json())) < 100_000


def test_a_few_fractions_may_be_classes_so_train_asks(tmp_path):
    data = write_csv(tmp_path / "data.csv", [(f"text {row}", row % 3 + 0.5) for row in range(30)])
    with pytest.raises(EdgeclfError, match=r"--task regression.*--labels"):
        train(TrainOptions(data=data, out=tmp_path / "out"))


@pytest.mark.parametrize("mode", ["binary", "count", "tfidf", "freq"])
def test_the_solver_gets_the_vectors_that_keras_gets(mode):
    random = np.random.default_rng(0)
    part = EncodedSplit(
        TextSpec(length=15, truncating="post"),
        [random.integers(1, 9, size) for size in range(20)],
        None,
        True,
    )
    bag = Bag(mode, idf=random.random(8).tolist(), normalized=mode == "tfidf")
    np.testing.assert_allclose(
        bag_matrix(part, bag).toarray(), bag.vectors(part.ids(np.arange(20)), 8), atol=1e-6
    )


GLOVE = "The 9 9\nthe 1 2\n. . . 7 7\nCat 3 -4e-1\nother 5 6\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("fasttext.vec", b"5 2\n" + GLOVE.replace("\n", " \n").encode()),
        ("windows.txt", GLOVE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("packed.vec.gz", gzip.compress(GLOVE.encode())),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_word_vectors_are_read_as_they_are_distributed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    table, found = initial_table(tmp_path / name, {"the": 1, "cat": 2, ".": 3}, 4, seed=0)
    np.testing.assert_allclose(table[:3], [[0, 0], [1, 2], [3, -0.4]])
    assert found == 2 and np.abs(table[3]).max() < 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a 1 2\nb 1\n", "Line 2"),
        (b"b 1 2\na 1 nan\n", "Line 2"),
        (b"\xba\x16O/\0", "Line 1"),
        (b"b 1 2", "no word"),
    ],
)
def test_a_wrong_file_of_vectors_gets_its_cause(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(EdgeclfError, match=message):
        initial_table(tmp_path / "vectors", {"a": 1}, 2, seed=0)


def test_a_sequence_model_starts_from_the_vectors(tmp_path):
    vectors = np.eye(3)[np.arange(WORDS) % 3]
    (tmp_path / "glove.txt").write_text(
        "".join(f"w{at} {a} {b} {c}\n" for at, (a, b, c) in enumerate(vectors))
    )
    settings = {"arch": "cnn", "epochs": 1, "learning_rate": 1e-9, "embeddings": tmp_path / "glove.txt"}
    folder = train(
        TrainOptions(
            data=write_csv(tmp_path / "data.csv", topic_texts(200)), out=tmp_path / "out", **settings
        )
    ).folder
    table = keras.models.load_model(folder / "model.keras").get_weights()[0]
    for word, row in json.loads((folder / "text.json").read_text())["vocabulary"].items():
        np.testing.assert_allclose(table[row], vectors[int(word[1:])], atol=1e-5)
    with pytest.raises(EdgeclfError, match="needs a model with an embedding"):
        TrainOptions(embeddings=tmp_path / "glove.txt")
