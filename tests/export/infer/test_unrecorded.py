"""Settings that no file records are given, inferred or asked for, and are checked against the data."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.export import ExportOptions, export
from edgeclf.export.infer.label_order import above_chance, better_order
from edgeclf.importers.frameworks import keras, tf
from tests.helpers import models
from tests.helpers.models import layers
from tests.helpers.texts import TOPICS, WORDS, topic_texts, write_csv


@pytest.fixture
def options(topics, tmp_path):
    return replace(topics, out=tmp_path / "bundle", format=["onnx"])


def manifest(options):
    return json.loads((options.out / "manifest.json").read_text())


def with_rows(options, rows, **changes):
    return replace(options, data=write_csv(options.out.with_name("rows.csv"), rows), **changes)


def test_the_padding_side_is_worked_out_or_asked_for(options):
    report = export(replace(options, padding=None))
    assert manifest(options)["text"]["padding"] == "pre"
    assert any("Chose --padding pre" in note for note in report.notes)
    with pytest.raises(EdgeclfError, match="--padding pre or post"):
        export(replace(options, padding=None, data=None))


def test_a_side_that_changes_no_score_is_just_chosen(options, tmp_path):
    masked = models.save(models.classifier(layers.GRU(3), mask=True), tmp_path)
    assert export(replace(options, model=masked, padding=None, data=None)).length == 40


def test_the_truncating_side_is_needed_where_texts_are_truncated(options):
    rows = [(f"{'w3 ' * 12}{text} {text} {text}", label) for text, label in topic_texts(300, longest=4)]
    report = export(with_rows(options, rows, truncating=None))
    assert any("Chose --truncating pre, which is" in note for note in report.notes)
    with pytest.raises(EdgeclfError, match="--truncating pre or post"):
        export(with_rows(options, rows, truncating=None, label_column=""))


def test_a_wrong_padding_side_stops_the_export_unless_the_user_insists(options):
    with pytest.raises(EdgeclfError, match=r"(?s)more accurate with --padding pre.*--insist") as refusal:
        export(replace(options, padding="post"))
    assert refusal.value.exit_status == 2
    export(replace(options, padding="post", labels=TOPICS, insist=True))
    assert manifest(options)["text"]["padding"] == "post"


@pytest.mark.parametrize("padding", ["pre", None])
def test_a_wrong_label_order_is_named_with_the_right_one(options, padding):
    wrong = replace(options, labels=TOPICS[::-1], padding=padding)
    with pytest.raises(EdgeclfError, match="--labels cooking,football,music"):
        export(wrong)
    export(replace(wrong, insist=True))
    assert (manifest(options)["labels"], manifest(options)["text"]["padding"]) == (list(TOPICS[::-1]), "pre")


def test_numbers_in_the_data_may_be_in_the_wrong_order_too(options):
    numbered = with_rows(options, [(text, (TOPICS.index(label) + 1) % 3) for text, label in topic_texts(300)])
    with pytest.raises(EdgeclfError, match="--labels 1,2,0"):
        export(numbered)
    assert export(replace(numbered, labels=["1", "2", "0"])).files["model.onnx"].check.accuracy > 80


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["kitchen", "football", "music"], ["kitchen", "football", "music"]),
        (["cooking", None, "music"], ["cooking", "output_1", "music"]),
    ],
)
def test_the_order_of_the_datas_names_is_worked_out(options, names, expected):
    rows = [(text, names[TOPICS.index(label)]) for text, label in topic_texts(300)]
    report = export(with_rows(options, [row for row in rows if row[1]]))
    assert manifest(options)["labels"] == expected
    assert any(f"Chose --labels {','.join(expected)}" in note for note in report.notes)


def test_a_vectorizers_vocabulary_brings_its_own_rules(options, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(["", "[UNK]", *(f"w{number}" for number in range(2, 60))]))
    export(
        ExportOptions(model=options.model, tokenizer=tmp_path / "words.txt", out=options.out, format=["onnx"])
    )
    assert Classifier.load(options.out).encode("W'4 new")[:3].tolist() == [4, 1, 0]


def test_outputs_may_outnumber_the_names(options):
    export(replace(options, labels=["a", "b"], data=None))
    assert list(Classifier.load(options.out).predict("w5").scores) == ["a", "b", "output_2"]


def test_another_models_tokenizer_leaves_it_at_chance(options, tmp_path):
    shuffled = {f"w{number}": 1 + number // 3 for number in range(3, WORDS)}
    (tmp_path / "other.json").write_text(json.dumps(shuffled))
    with pytest.raises(EdgeclfError, match=r"no better than chance.*other\.json"):
        export(replace(options, tokenizer=tmp_path / "other.json", labels=TOPICS))


def test_a_few_rows_are_no_reason_to_stop(options):
    assert export(with_rows(options, [("w3", "cooking"), ("w4", "football")], labels=TOPICS)).length == 12


@pytest.mark.parametrize(("classes", "skill"), [(2, 0.3), (3, 0.5), (10, 0.8), (50, 0.6)])
def test_predictions_confirm_only_the_right_order(classes, skill):
    random = np.random.default_rng(0)
    truth, guesses = random.integers(classes, size=(2, 2500))
    predicted = np.where(random.random(2500) < skill, truth, guesses)
    assert better_order(predicted, truth, classes) is None
    assert above_chance(predicted, truth, classes)
    for order in (np.array([1, 0, *range(2, classes)]), np.roll(np.arange(classes), 1)):
        assert better_order(order[predicted], truth, classes).tolist() == order.tolist()
    for useless in (guesses, 0 * truth):
        assert better_order(useless, truth, classes) is None
        assert not above_chance(useless, truth, classes, clearly=False)


def test_cleaning_rules_travel_in_a_bundle_of_the_next_format(options, topics):
    rows = [(f"<b>{text.replace('w', 'WORD-')}</b> w4 w4", label) for text, label in topic_texts(200)]
    rules = {"lower": True, "replace": [["<[^>]+>", " "], [r"word-(\d+)", r"w\1,"]], "stop_words": ["w4"]}
    export(with_rows(options, rows, cleaning=rules))
    assert Classifier.load(options.out).encode("<i>WORD-7</i> w4 w5")[-3:].tolist() == [0, 7, 5]
    assert (manifest(topics)["format_version"], manifest(options)["format_version"]) == (1, 2)
    assert "cleaning" not in manifest(topics)["text"]


def without_tags(texts):
    return tf.strings.regex_replace(texts, "<[^>]+>", " ")


def test_a_custom_standardize_needs_rules_that_do_the_same(options, tmp_path):
    words = [f"w{number}" for number in range(2, WORDS)]
    vectorizer = layers.TextVectorization(
        standardize=without_tags, vocabulary=words, output_sequence_length=12
    )
    model = keras.Sequential([keras.Input((), dtype="string"), vectorizer, models.topic_model()])
    saved = ExportOptions(model=models.save(model, tmp_path), out=options.out, format=["onnx"])
    with pytest.raises(EdgeclfError, match=r"without_tags.*\[export\.cleaning\]"):
        export(saved)
    rules = {"replace": [["<[^>]+>", " "]]}
    export(replace(saved, cleaning=rules, custom_objects={"without_tags": without_tags}))
    text = "w3<br>W4 w5!"
    assert Classifier.load(options.out).encode(text).tolist() == vectorizer([text]).numpy()[0].tolist()
    with pytest.raises(EdgeclfError, match="different ids"):
        export(with_rows(replace(saved, model=model, cleaning={"lower": True}), [(text, 0)]))


@pytest.mark.slow
def test_ids_stand_in_for_texts_that_only_the_users_code_can_tokenize(options, tmp_path):
    texts, labels = zip(*topic_texts(200), strict=True)
    rows = [[int(word[1:]) for word in text.split()] for text in texts]
    np.savez(tmp_path / "data.npz", ids=keras.utils.pad_sequences(rows, 12), labels=labels)
    export(ExportOptions(model=options.model, data=tmp_path / "data.npz", out=options.out, format=["onnx"]))
    classifier = Classifier.load(options.out)
    assert classifier.predict_ids([4, 7]).label == "football"
    with pytest.raises(EdgeclfError, match="predict_ids"):
        classifier.predict("w4 w7")
    variants = bench(BenchOptions(bundles=[options.out], data=tmp_path / "data.npz")).bundles[0].variants
    assert len(variants) == 3
    assert all(variant.scores.accuracy > 80 for variant in variants)
    np.savez(tmp_path / "data.npz", ids=[[60]])
    with pytest.raises(EdgeclfError, match="id 60"):
        export(ExportOptions(model=options.model, data=tmp_path / "data.npz", out=options.out))


@pytest.mark.slow
def test_how_a_bag_counts_is_worked_out_or_asked_for(tmp_path):
    model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
    model.set_weights([np.array([[1], [-1]]), np.array([-1.5])])  # positive from two more "yes" than "no"
    (tmp_path / "words.pkl").write_bytes(pickle.dumps(["yes", "no"]))
    rows = [("yes " * (row % 4) + "no " * (row % 3), int(row % 4 - row % 3 > 1)) for row in range(120)]
    options = ExportOptions(
        model=models.save(model, tmp_path), tokenizer=tmp_path / "words.pkl", out=tmp_path / "bundle"
    )
    with pytest.raises(EdgeclfError, match=r"--bag binary\|count\|freq"):
        export(options)
    options = with_rows(options, rows)
    assert any("Chose --bag count" in note for note in export(options).notes)
    variants = bench(BenchOptions(bundles=[options.out], data=options.data)).bundles[0].variants
    assert [variant.scores.accuracy for variant in variants] == [100] * 5


def test_a_model_that_overflows_in_keras_is_refused(options, tmp_path):
    model = models.topic_model()
    model.layers[1].cell.recurrent_kernel.assign(1e9 * np.eye(3))
    with pytest.raises(EdgeclfError, match="overflows"):
        export(replace(options, model=models.save(model, tmp_path), data=None, quantize="none"))
