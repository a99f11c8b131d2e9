import json
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError, LimitError
from edgeclf.export import ExportOptions, export
from edgeclf.importers.frameworks import keras
from edgeclf.metrics.comparison import Limits
from edgeclf.network.weight import Weight
from edgeclf.tasks.reference import Reference
from edgeclf.writers.format import Format
from tests.helpers import models
from tests.helpers.models import layers
from tests.helpers.texts import TOPICS, WORDS, topic_texts, write_csv


@pytest.fixture
def options(topics, tmp_path):
    return replace(topics, out=tmp_path / "bundle")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manifest(options):
    return json.loads((options.out / "manifest.json").read_text())


@pytest.mark.parametrize(("quantize", "tolerance"), [("none", 1e-4), ("fp16", 0.01), ("int8", 0.1)])
def test_a_bundle_classifies_as_keras_does(options, quantize, tolerance):
    export(replace(options, quantize=quantize))
    texts = [text for text, _ in topic_texts(50, seed=9, longest=20)]
    ids = keras.utils.pad_sequences([[int(word[1:]) for word in text.split()] for text in texts], 12)
    for backend in ("tflite", "onnx"):
        results = Classifier.load(options.out, backend).predict_batch(texts)
        scores = [list(result.scores.values()) for result in results]
        np.testing.assert_allclose(scores, models.topic_model()(ids), rtol=0, atol=tolerance)
    assert (options.out / "baseline").exists() == (quantize != "none")


def test_the_same_inputs_give_the_same_bytes_and_none_of_the_users_texts(topics):
    again = replace(topics, out=topics.out.with_name("again"))
    export(again)
    assert contents(again.out) == contents(topics.out)
    everything = b"".join(contents(topics.out).values())
    assert not any(text.encode() in everything for text, _ in topic_texts(600) if len(text) > 20)
    assert manifest(topics)["keras"]["path"] == "../model.keras"


def test_the_check_uses_at_most_5000_rows(options, tmp_path):
    data = write_csv(tmp_path / "many.csv", topic_texts(5100))
    assert export(replace(options, data=data, format=["onnx"])).files["model.onnx"].check.rows == 5000


def test_without_data_int8_is_marked_unchecked(options):
    report = export(replace(options, data=None))
    assert any("unchecked on real text" in note for note in report.notes)
    assert "unchecked on real text" in manifest(options)["check"]["on"]
    assert manifest(options)["labels"] == ["0", "1", "2"]


@pytest.mark.parametrize("with_data", [True, False])
@pytest.mark.parametrize(
    ("broken", "message"), [(np.float32, "float32 .* differs"), (np.int8, "misses the limits")]
)
def test_a_broken_file_is_caught(options, monkeypatch, broken, message, with_data):
    def write_wrongly(format, network, write=Format.write):
        if any(weight.stored.dtype == broken for *_, weight in network.weights()):
            head = network.layers[-1]
            network = network.swap(head, replace(head, kernel=Weight(head.kernel.values[::-1].copy())))
        return write(format, network)

    monkeypatch.setattr(Format, "write", write_wrongly)
    with pytest.raises(LimitError, match=message):
        export(replace(options, data=options.data if with_data else None, min_agreement=99.1))
    assert not options.out.exists()


def test_the_layer_that_costs_most_gets_more_bits(options, tmp_path):
    model = models.classifier(
        layers.GlobalMaxPooling1D(), layers.Dense(3, name="touchy"), length=12, columns=4
    )
    table = np.hstack([np.eye(3)[np.arange(WORDS) % 3], np.zeros((WORDS, 1))])
    table[0] = 0
    # The last row multiplies only zeros, but its size sets the scales, so the other rows round to zero.
    kernel = np.vstack([np.eye(3), [500, 500, 500]])
    model.set_weights([table, kernel, np.array([0, 0.1, 0.2]), np.eye(3), np.zeros(3)])
    report = export(replace(options, model=models.save(model, tmp_path), labels=TOPICS))
    for name in ("model.tflite", "model.onnx"):
        assert report.files[name].raised_layers == ("layer 'touchy' has float16 weights",)
        assert report.files[name].check.agreement == 100
        assert 90 < report.files[name].int8_weights < 100
    assert any("'touchy'" in note for note in report.notes)


def test_a_missed_limit_keeps_the_earlier_bundle(options):
    export(options)
    before = contents(options.out)
    with pytest.raises(LimitError, match=r"(?s)loses .* points.*--quantize fp16"):
        export(replace(options, max_drop=-5))
    assert contents(options.out) == before


def test_texts_for_which_keras_has_no_answer_do_not_count_against_a_file(options, tmp_path):
    model = models.classifier(layers.GlobalAveragePooling1D(), mask=True, length=12, columns=3)
    model.set_weights([np.eye(3)[np.arange(WORDS) % 3], np.eye(3), np.array([0, 0.01, 0.02])])
    assert np.isnan(model(np.zeros((1, 12)))).all()
    data = write_csv(tmp_path / "data.csv", topic_texts(200) + [("unknown", "cooking")] * 50)
    report = export(replace(options, model=models.save(model, tmp_path), data=data))
    assert report.files["model.tflite"].check.agreement == 100
    assert Classifier.load(options.out).predict("unknown").label == "music"


def test_a_rare_class_cannot_vanish_but_noise_is_allowed():
    truth = np.array([0] * 4980 + [1] * 20)
    reference = Reference(np.zeros((5000, 1)), np.eye(2)[truth], truth, ["common", "rare"], real_text=True)
    limits = Limits(max_drop=0.5, max_class_drop=2, min_agreement=99)
    (miss,) = reference.misses(np.eye(2)[0 * truth], limits)
    assert "'rare' loses +100.00" in miss
    assert reference.misses(np.eye(2)[np.append(truth[:-1], 0)], limits) == []
    assert reference.small_classes() == ["rare (20)"]


@pytest.fixture
def open_length(tmp_path):
    """A model that counts 'yes' and 'no'. In 3% of the texts, the deciding word comes after 30 others."""
    vectorizer = layers.TextVectorization(vocabulary=["yes", "no", "so"])
    body = [layers.Embedding(5, 1, mask_zero=True), layers.SimpleRNN(1, "linear"), layers.Dense(1)]
    model = keras.Sequential([keras.Input((), dtype="string"), vectorizer, *body])
    one, zero = np.ones((1, 1)), np.zeros(1)
    model.set_weights([np.array([[0], [0], [1], [-1], [0]]), one, one, zero, one, zero - 0.1])
    rows = [
        ("So " * (30 if row % 100 < 3 else row % 9) + ("no", "YES!")[row % 2], row % 2) for row in range(1000)
    ]
    data = write_csv(tmp_path / "data.csv", rows)
    return ExportOptions(model=models.save(model, tmp_path), data=data, out=tmp_path / "bundle")


def test_the_loss_from_truncation_is_reported_separately(open_length):
    report = export(replace(open_length, length=10))
    assert (report.cut.texts_cut, report.cut.drop.points, report.cut.agreement) == (30, 1, 99)
    assert report.files["model.tflite"].check.drop.points == 0


@pytest.mark.parametrize(("max_drop", "length"), [(0.5, 31), (2, 9)])
def test_a_chosen_length_keeps_the_drop_limit(open_length, max_drop, length):
    assert export(replace(open_length, max_drop=max_drop)).length == length
    assert Classifier.load(open_length.out).predict("so, yes").label == "1"


def test_no_length_is_chosen_where_padding_costs_too_much(open_length):
    model = keras.saving.load_model(open_length.model)
    model.layers[1].mask_zero = False
    model.layers[1].set_weights([np.array([[-1], [0], [1], [-1], [0]])])
    model.save(open_length.model)
    with pytest.raises(LimitError, match="padding changes"):
        export(open_length)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tokenizer": None}, "--tokenizer"),
        ({"bag": "count"}, "Leave out --bag"),
        ({"oov_id": 60}, "embedding has 60 rows"),
        ({"labels": ["a", "b", "c", "d"]}, "2 to 3 different names"),
        ({"labels": ["a", "b", "c"]}, "'cooking'"),
        ({"length": 13}, "built for 12"),
        ({"length": 0}, "--length"),
        ({"format": ["coreml"]}, "--format"),
        ({"text_column": "label"}, "knows no word"),
        ({"ids_only": True}, "holds texts, but this export has no tokenizer"),
        ({"text_column": "label", "insist": True}, "knows no word"),
    ],
)
def test_bad_options_are_refused(options, change, message):
    with pytest.raises(EdgeclfError, match=message):
        export(replace(options, **change))
    assert not options.out.exists()


def test_an_open_length_needs_a_length_or_data(open_length):
    with pytest.raises(EdgeclfError, match="--length"):
        export(replace(open_length, data=None))
