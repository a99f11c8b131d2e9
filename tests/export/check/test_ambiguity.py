"""A linear output, a mask after a recurrent layer, and a tokenizer that may be another model's."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import ExportOptions, export
from edgeclf.importers.frameworks import keras
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.importers.models.masks import version_dependent_layer
from tests.helpers import models
from tests.helpers.models import layers
from tests.helpers.texts import TOPICS, WORDS, topic_texts, write_csv

SAVED = Path(__file__).with_name("saved_by")


def one_unit(low, high):
    """Return a model whose one output is about `low` for cooking texts and `high` for football texts."""
    model = models.classifier(layers.GlobalAveragePooling1D(), mask=True, length=12, columns=1, head=(1,))
    table = np.array([low, high, (low + high) / 2])[np.arange(WORDS) % 3]
    model.set_weights([table[:, None], np.ones((1, 1)), np.zeros(1)])
    return model


def wrapped(model):
    return keras.Sequential([keras.Input((12,), dtype="int32"), model])


@pytest.fixture
def options(topics, tmp_path):
    rows = [(text, TOPICS.index(label)) for text, label in topic_texts(600) if label != "music"]
    data = write_csv(tmp_path / "data.csv", rows)
    return replace(topics, data=data, format=["onnx"], out=tmp_path / "bundle")


@pytest.mark.parametrize("saved", [True, False])
def test_a_regression_loss_is_found_in_a_nested_model(options, tmp_path, saved):
    stars = one_unit(0.9, 5.1)
    stars.compile(loss="mse")
    model = wrapped(wrapped(stars))
    options = replace(options, model=models.save(model, tmp_path) if saved else model)
    with pytest.raises(EdgeclfError, match="regression model has no classes"):
        export(replace(options, labels=["a", "b"]))
    with pytest.raises(EdgeclfError, match="was trained for regression"):
        export(replace(options, task="single-label"))
    assert export(options).rule.task == "regression"


@pytest.mark.parametrize(("low", "high"), [(0.9, 5.1), (-0.15, 1)])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_linear_output_of_unknown_meaning_is_no_classifier(options, low, high, labelled):
    with pytest.raises(EdgeclfError, match=r"linear layer.*--labels"):
        export(replace(options, model=one_unit(low, high), label_column=None if labelled else ""))


@pytest.mark.parametrize("witness", ["data", "labels", "loss"])
def test_logits_are_confirmed_by_the_data_the_user_or_the_loss(options, tmp_path, witness):
    model = one_unit(-2, 2)
    if witness == "loss":
        model.compile(loss=keras.losses.BinaryCrossentropy(from_logits=True))
    data, labels = options.data if witness == "data" else None, ["0", "1"] if witness == "labels" else None
    export(replace(options, model=models.save(wrapped(model), tmp_path), data=data, labels=labels))
    assert [each.label for each in Classifier.load(options.out).predict_batch(["w3", "w4"])] == ["0", "1"]


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.keras")), ids=lambda path: path.stem)
def test_a_stacked_masked_model_computes_what_the_keras_that_saved_it_did(file, tmp_path):
    """Each file's scores were recorded by the version of Keras in its name."""
    recorded = json.loads(file.with_suffix(".json").read_text())
    np.testing.assert_allclose(
        load_keras_model(file).scores(np.int32(recorded["ids"])), recorded["scores"], atol=1e-5
    )
    export(ExportOptions(model=file, ids_only=True, padding="post", quantize="none", out=tmp_path))
    for ids, scores in zip(recorded["ids"], recorded["scores"], strict=True):
        found = Classifier.load(tmp_path).predict_ids(ids).scores
        np.testing.assert_allclose(list(found.values()), scores, atol=1e-4)


def test_a_live_model_whose_masks_depend_on_its_keras_is_asked_about(tmp_path):
    model = keras.saving.load_model(SAVED / "sequential-3.13.keras")
    options = ExportOptions(model=model, ids_only=True, padding="post", format=["onnx"], out=tmp_path)
    with pytest.raises(EdgeclfError, match=r"(?s)3\.15.*3\.16.*file's path"):
        export(options)
    export(replace(options, insist=True))
    model.compile(loss="sparse_categorical_crossentropy")
    model.fit(np.ones((2, 8)), np.arange(2), verbose=0)
    assert version_dependent_layer(model) is None


@pytest.mark.parametrize(
    ("body", "mask", "ambiguous"),
    [
        (lambda: [layers.GRU(2, return_sequences=True), layers.GlobalAveragePooling1D()], True, True),
        (lambda: [layers.GRU(2, return_sequences=True), layers.Dropout(0.1), layers.GRU(2)], True, True),
        (lambda: [layers.GRU(2, return_sequences=True), layers.GRU(2)], False, False),
        (lambda: [layers.GRU(2, return_sequences=True), layers.GlobalMaxPooling1D()], True, False),
        (lambda: [layers.GRU(2, return_sequences=True), layers.Conv1D(2, 2), layers.GRU(2)], True, False),
        (lambda: [layers.Bidirectional(layers.GRU(2))], True, False),
    ],
)
def test_only_a_mask_that_is_read_after_a_recurrent_layer_is_ambiguous(body, mask, ambiguous):
    assert bool(version_dependent_layer(models.classifier(*body(), mask=mask))) == ambiguous


@pytest.mark.parametrize("trained", [True, False])
def test_an_embedding_shows_whether_it_was_trained_on_more_words_than_the_tokenizer_has(options, trained):
    model = models.classifier(layers.GlobalAveragePooling1D(), length=12, words=400, columns=16)
    if trained:  # training moves the rows along the few directions that the next layer reads
        table, random = model.layers[0].embeddings, np.random.default_rng(0)
        table.assign_add(np.outer(random.normal(size=400), random.normal(size=16)).astype(np.float32))
    options = replace(options, model=model, data=None)
    if trained:
        with pytest.raises(
            EdgeclfError, match="ids end at 59, but the embedding was trained on ids up to 399"
        ):
            export(options)
    notes = export(replace(options, insist=trained)).notes
    assert any("Only labelled --data can show that they belong together" in note for note in notes)
