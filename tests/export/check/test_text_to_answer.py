"""The check from text to token ids: comparison with Keras's tokenizer, and undeclared preprocessing."""

import json
import pickle
import re
import runpy
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import ExportOptions, export
from edgeclf.export.check.coverage import WordCounts
from edgeclf.importers.frameworks import keras, keras2, tf
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.tokenizer_files import TOKENIZER_FILTERS
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers import models
from tests.helpers.commands import edgeclf
from tests.helpers.models import layers
from tests.helpers.texts import WORDS, topic_texts, write_csv

STANDARDIZE = """
import tensorflow as tf

def tidy(text):
    text = tf.strings.regex_replace(tf.strings.lower(text), "<br />", " ")
    return tf.strings.regex_replace(text, "[[:punct:]]", "")
"""
RULES = {"lower": "ascii", "replace": [["<br />", " "], ["[[:punct:]]", ""]]}


@pytest.fixture(scope="module")
def tidied(tmp_path_factory):
    """A topic model whose TextVectorization strips line breaks and punctuation, on texts that have both."""
    folder = tmp_path_factory.mktemp("tidied")
    (folder / "tidy.py").write_text(STANDARDIZE)
    vectorizer = layers.TextVectorization(
        standardize=runpy.run_path(str(folder / "tidy.py"))["tidy"],
        vocabulary=[f"w{number}" for number in range(2, WORDS)],
        output_sequence_length=12,
    )
    body = [layers.Embedding(WORDS, 3), layers.GlobalAveragePooling1D(), layers.Dense(3, "softmax")]
    model = keras.Sequential([keras.Input((), dtype="string"), vectorizer, *body])
    table = np.eye(3)[np.arange(WORDS) % 3] * (np.arange(WORDS) > 1)[:, None]
    model.set_weights([table, 9 * np.eye(3), np.array([0, 0.01, 0.02])])
    rows = [(text.upper().replace(" ", "<br />", 1) + "!", label) for text, label in topic_texts(400)]
    return ExportOptions(
        model=models.save(model, folder),
        data=write_csv(folder / "data.csv", rows),
        custom_objects=[f"{folder / 'tidy.py'}:tidy"],
        format=["onnx"],
        out=folder / "bundle",
    )


def test_rules_that_differ_from_the_function_stop_the_export_with_the_words(tidied):
    with pytest.raises(EdgeclfError, match=r"(?s)different ids for 400 of 400.*Keras has \['w\d+'.*w\d+[!<]"):
        export(replace(tidied, cleaning={"lower": True}))
    assert not tidied.out.exists()


@pytest.mark.parametrize(
    ("rules", "change", "message"),
    [
        ({"lower": True}, {"custom_objects": ()}, "preprocessed its texts"),
        (RULES | {"replace": [["[[:punct:]]", " "]]}, {"custom_objects": ()}, "lacks frequent words: 'br'"),
        ({"lower": True}, {"data": None}, "different ids .* synthetic texts"),
        (RULES, {"custom_objects": (), "data": None}, "--custom-objects FILE.py:tidy"),
    ],
)
def test_wrong_rules_are_caught_without_the_function_or_without_data(tidied, rules, change, message):
    with pytest.raises(EdgeclfError, match=message):
        export(replace(tidied, cleaning=rules, **change))


@pytest.mark.parametrize("with_function", [True, False])
def test_the_right_rules_give_the_answers_of_the_whole_keras_model(tidied, tmp_path, with_function):
    custom_objects = tidied.custom_objects if with_function else ()
    report = export(replace(tidied, cleaning=RULES, custom_objects=custom_objects, out=tmp_path))
    assert report.same_ids_as_keras == with_function
    model = keras.saving.load_model(tidied.model, runpy.run_path(str(tidied.model.with_name("tidy.py"))))
    texts = ["W4!<br />w7, (w10)", "w5... [W8]", "w3_"]
    scores = [list(each.scores.values()) for each in Classifier.load(tmp_path).predict_batch(texts)]
    np.testing.assert_allclose(scores, model(tf.constant(texts)), atol=0.01)


def test_what_a_subclass_does_to_the_text_is_part_of_the_reference(tmp_path):
    class Swap(layers.TextVectorization):
        def call(self, texts):
            return super().call(tf.strings.regex_replace(texts, "W4", "W5"))

    vectorizer = Swap(vocabulary=[f"w{number}" for number in range(2, 60)], output_sequence_length=12)
    model = keras.Sequential([keras.Input((), dtype="string"), vectorizer, *models.topic_model().layers])
    data = write_csv(tmp_path / "data.csv", [["w3 w6"], ["w9 W4"]], ["text"])
    with pytest.raises(EdgeclfError, match=r"(?s)1 of 2 .*Keras has \['w5'\] and the bundle has \['w4'\]"):
        export(ExportOptions(model=model, data=data, out=tmp_path / "bundle"))


@pytest.mark.parametrize("mode", ["int", "count", "tf_idf"])
@pytest.mark.parametrize("inside", [True, False])
def test_a_plain_vectorizer_is_the_reference_after_the_declared_cleaning(tmp_path, mode, inside):
    texts = [text for text, _ in topic_texts(100)]
    vectorizer = layers.TextVectorization(output_mode=mode, ngrams=2)
    vectorizer.adapt(texts)
    width, text = vectorizer.vocabulary_size(), keras.Input((), dtype="string")
    if mode == "int":
        body = models.classifier(layers.GlobalMaxPooling1D(), length=None, words=width)
    else:
        body = models.randomize(keras.Sequential([keras.Input((width,)), layers.Dense(3, "softmax")]))
    whole = keras.Sequential([text, vectorizer, *body.layers])
    options = ExportOptions(
        model=whole if inside else body,
        tokenizer=None if inside else models.save(whole, tmp_path),
        data=write_csv(tmp_path / "data.csv", [[f"<b>{each}</b>"] for each in ["", *texts]], ["text"]),
        cleaning={"replace": [["</?b>", ""]]},
        length=30,
        quantize="none",
        format=["onnx"],
        out=tmp_path / "bundle",
    )
    assert export(options).same_ids_as_keras


def fitted_tokenizer(folder, texts, **settings):
    tokenizer = keras2().preprocessing.text.Tokenizer(**settings)
    tokenizer.fit_on_texts(texts)
    (folder / "tokenizer.pkl").write_bytes(pickle.dumps(tokenizer))
    return folder / "tokenizer.pkl"


def test_a_keras_tokenizer_is_the_reference_too(topics, tmp_path, monkeypatch):
    file = fitted_tokenizer(tmp_path, [text for text, _ in topic_texts(600)])
    options = replace(topics, tokenizer=file, index_from=None, label_column="", out=tmp_path / "bundle")
    assert export(options).same_ids_as_keras
    whole = Tokenizer.all_ids
    monkeypatch.setattr(Tokenizer, "all_ids", lambda self, text: whole(self, text.replace("w7", "w8")))
    with pytest.raises(EdgeclfError, match="different ids"):
        export(options)


@pytest.mark.slow
def test_export_prints_accuracy_and_what_the_vocabulary_lacks(topics, tmp_path):
    rows = [("w3 w6 w9", "cooking"), ("w4 w7 new", "football"), ("w5", "music"), ("unheard", "music")] * 25
    flags = ["--tokenizer", topics.tokenizer, "--index-from", 0, "--padding", "pre", "--format", "onnx"]
    data = write_csv(tmp_path / "data.csv", rows)
    printed = edgeclf("export", topics.model, *flags, "--data", data, cwd=tmp_path).stdout
    assert "Keras's own accuracy is 75.00%." in printed
    assert "Unknown words: 25.0%. Texts with no known word: 25.0%." in printed
    assert "75.00%" in next(line for line in printed.splitlines() if line.startswith("model.onnx"))


def test_a_stemmer_that_was_not_declared_stops_the_export_unless_the_user_insists(topics, tmp_path):
    vocabulary = {f"word{chr(97 + at // 9)}{chr(97 + at % 9)}": at for at in range(1, WORDS)}
    (tmp_path / "stems.json").write_text(json.dumps(vocabulary))
    stems = ["", *vocabulary]
    rows = [
        (
            " ".join(
                stems[number] + "ing" * (number % 2) for number in (int(each[1:]) for each in text.split())
            ),
            label,
        )
        for text, label in topic_texts(600)
    ]
    data = write_csv(tmp_path / "data.csv", rows)
    options = replace(topics, tokenizer=tmp_path / "stems.json", data=data, out=tmp_path / "bundle")
    with pytest.raises(EdgeclfError, match=r"(?s)'(word..)ing' \(it has '\1'\).*stemmer.*--insist") as error:
        export(options)
    assert error.value.exit_status == 2
    assert any("stems or parts" in note for note in export(replace(options, insist=True)).notes)


def evidence(training_texts, texts, words=None):
    """Return export's evidence of preprocessing in `texts`, for a vocabulary from `training_texts`."""
    tokenizer = keras2().preprocessing.text.Tokenizer()
    tokenizer.fit_on_texts(training_texts)
    vocabulary = {word: at for word, at in tokenizer.word_index.items() if at < (words or np.inf)}
    spec = TextSpec("unicode", filters=TOKENIZER_FILTERS)
    whole = list(map(Tokenizer(spec, vocabulary).all_ids, texts))
    return WordCounts(texts, whole, ImportedTokenizer(spec, vocabulary)).undeclared_preprocessing(
        strict=False
    )


@pytest.fixture(scope="module")
def reviews():
    from edgeclf.training.reviews import read_reviews

    texts = read_reviews().texts[:1600]
    return [" ".join(keras2().preprocessing.text.text_to_word_sequence(text)) for text in texts]


STOP_WORDS = (
    "a an and are as at be been being but by did does doing don't for from had has have having he her hers "
    "him his i if in into is isn't it it's its me my no not of on only or other others our ours she so than "
    "that the their theirs them then there these they this those to too very was we were what when which "
    "who with you your yours"
)


def rewritten(texts, change):
    return [" ".join(map(change, text.split())) for text in texts]


@pytest.mark.parametrize("words", [30, 200, 2000, None])
@pytest.mark.parametrize("dropped", ["", STOP_WORDS], ids=["plain", "stop words"])
def test_a_small_vocabulary_or_dropped_stop_words_are_no_evidence(reviews, words, dropped):
    stop_words = set(dropped.split())
    training = rewritten(reviews[:1000], lambda word: "" if word in stop_words else word)
    assert evidence(training, reviews[1000:], words) is None


@pytest.mark.parametrize("words", [1000, None])
@pytest.mark.parametrize(
    ("change", "example"),
    [
        (lambda word: word.removesuffix("s") if len(word) > 4 else word, "'movies' (it has 'movie')"),
        (lambda word: re.sub(r"(?<=....)(ing|ed|ly|e)$", "", word), "'really' (it has 'real')"),
        (lambda word: word.replace("'", ""), "\"it's\" (it has 'its')"),
    ],
)
def test_changed_words_are_shown(reviews, words, change, example):
    assert example in evidence(rewritten(reviews[:1000], change), reviews[1000:], words)


@pytest.mark.parametrize(
    ("tail", "message"), [("", "200 of the 200 texts have no known word"), (" ok", "it has")]
)
def test_texts_that_a_segmenter_split_in_training_are_noticed(tail, message):
    random, words = np.random.default_rng(0), ["喜欢", "精彩", "讨厌", "电影", "故事", "演员", "音乐"]
    texts = [random.choice(words, 5) for _ in range(200)]
    training = [" ".join(text) + tail for text in texts]
    assert message in evidence(training, ["".join(text) + tail for text in texts])


def test_rare_words_of_segmented_texts_are_no_evidence_though_their_characters_are_known():
    random, characters = np.random.default_rng(0), [chr(0x4E00 + at) for at in range(40)]
    texts = [
        " ".join([*random.choice(characters, 6), "".join(random.choice(characters, 2))]) for _ in range(600)
    ]
    assert evidence(texts[:300], texts[300:], words=45) is None
