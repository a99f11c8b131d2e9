import io
import json
import os
import pickle
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.importers.bag import Bag
from edgeclf.importers.frameworks import keras, keras2, tf
from edgeclf.importers.options import VocabularyOptions
from edgeclf.importers.tokenizers.tokenizer_files import read_tokenizer
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.importers.tokenizers.word_files import read_names
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers.models import layers, tokenizer

TEXTS = ["The cat, the CAT and the dog!", "A dog; été İstanbul", "the end"]
TRIED = [*TEXTS, "unseen dog dog dog ÉTÉ", ""]
KerasTokenizer = keras2().preprocessing.text.Tokenizer


def read(tmp_path, content, name="tokenizer.pkl", rows=100, is_bag=False, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else pickle.dumps(content))
    return read_tokenizer(tmp_path / name, VocabularyOptions(**options), rows, is_bag)


def ids(words, texts=TRIED):
    return [tokenizer(words).all_ids(text).tolist() for text in texts]


def fitted(**settings):
    theirs = KerasTokenizer(**settings)
    theirs.fit_on_texts(TEXTS)
    return theirs


def pickled_as(module, name, state, protocol=2):
    """An object of a class that need not be installed."""
    with pytest.MonkeyPatch.context() as patch:
        parts = module.split(".")
        for depth in range(len(parts)):
            patch.setitem(sys.modules, ".".join(parts[: depth + 1]), ModuleType(module))
        kind = type(name, (), {"__module__": module})
        setattr(sys.modules[module], name, kind)
        instance = kind()
        vars(instance).update(state)
        return pickle.dumps(instance, protocol)


MODULES = ["keras.preprocessing", "keras.src.legacy.preprocessing", "tensorflow.python.keras.preprocessing"]


@pytest.mark.parametrize(
    ("module", "protocol"),
    list(zip([*MODULES, "keras_preprocessing", "tf_keras.src.preprocessing"], (0, 1, 2, 4, 5), strict=True)),
)
@pytest.mark.parametrize(
    "settings", [{}, {"num_words": 4, "oov_token": "?"}, {"char_level": True, "num_words": 9}]
)
def test_a_pickled_tokenizer_from_any_module(tmp_path, module, protocol, settings):
    theirs = fitted(**settings)
    words = read(tmp_path, pickled_as(f"{module}.text", "Tokenizer", vars(theirs), protocol))
    assert ids(words) == theirs.texts_to_sequences(TRIED)


def test_a_python_2_pickle_holds_bytes_and_few_fields(tmp_path):
    content = (
        b"ccopy_reg\n_reconstructor\n(ckeras.preprocessing.text\nTokenizer\nc__builtin__\nobject\nNtR"
        b"(dS'word_index'\n(dS'cat'\nI1\nsS'\\xc3\\x89t\\xc3\\xa9'\nI2\nsS'dog'\nI3\nssS'nb_words'\nI3\nsb."
    )
    assert ids(read(tmp_path, content), ["CAT, Été été dog"]) == [[1, 2]]


def test_until_2018_rare_words_were_dropped_and_the_unknown_id_came_last(tmp_path):
    state = {"word_index": {"a": 1, "b": 2, "rare": 3, "?": 4}, "num_words": 3, "oov_token": "?"}
    content = pickled_as("keras.preprocessing.text", "Tokenizer", state)
    assert ids(read(tmp_path, content), ["a rare new b " * 99]) == [[1, 4, 2] * 99]
    with pytest.raises(EdgeclfError, match=r"tokenizer\.pkl gives ids from 0 to 4.*3 rows"):
        read(tmp_path, content, rows=3)


def as_npy(value):
    file = io.BytesIO()
    np.save(file, value)
    return file.getvalue()


INDEX = {"<PAD>": 0, "<UNK>": 1, "cat": 2, "été": 3}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.pkl", INDEX),
        ("words.pkl", {word: np.int64(number) for word, number in INDEX.items()}),
        ("words.pkl", {number: word for word, number in INDEX.items()}),
        ("words.pkl", list(INDEX)),
        ("words.pkl", np.array(list(INDEX))),
        ("words.pkl", (["no", "yes"], INDEX, 40)),
        ("words.npy", as_npy({"labels": {"no": 0, "yes": 1}, "word2idx": INDEX, "length": 40})),
        ("words.npy", as_npy(list(INDEX))),
        ("words.json", json.dumps(INDEX).encode()),
        ("words.json", json.dumps(list(INDEX), ensure_ascii=False).encode("utf-8-sig")),
        ("words.txt", "\r\n".join(INDEX).encode("utf-8-sig") + b"\r\n"),
    ],
)
def test_a_bare_vocabulary_in_any_form(tmp_path, name, content):
    assert ids(read(tmp_path, content, name), ["Été, dog cat"]) == [[3, 1, 2]]


def test_what_a_bare_vocabulary_does_not_show_is_asked_for(tmp_path):
    with pytest.raises(EdgeclfError, match="--index-from"):
        read(tmp_path, ["cat", "dog"])
    assert ids(read(tmp_path, ["cat", "dog"], index_from=1), ["dog cow cat"]) == [[2, 1]]
    with pytest.raises(EdgeclfError, match=r"'Cat'.*--case"):
        read(tmp_path, {"Cat": 1, "cat": 2, "!": 3}, rows=4)
    words = read(tmp_path, {"Cat": 1, "cat": 2, "!": 3}, rows=4, case="keep", split="whitespace")
    assert ids(words, ["Cat cat ! cat!"]) == [[1, 2, 3]]
    assert ids(read(tmp_path, {"a": 1, "A": 2, " ": 3}, rows=4), ["Aa b"]) == [[2, 1, 3]]


@pytest.mark.parametrize("form", ["lines", "pickle", "model"])
def test_a_vectorizer_that_was_kept_outside_the_model(tmp_path, form):
    theirs = layers.TextVectorization(ngrams=2)
    theirs.adapt(TEXTS)
    keras.Sequential([keras.Input((), dtype="string"), theirs]).save(tmp_path / "only.keras")
    content = {
        "lines": "\n".join(theirs.get_vocabulary()).encode(),
        "pickle": {
            "config": theirs.get_config(),
            "vocabulary": [str(word) for word in theirs.get_vocabulary()],
        },
        "model": (tmp_path / "only.keras").read_bytes(),
    }[form]
    assert ids(read(tmp_path, content, "kept")) == [theirs([text]).numpy()[0].tolist() for text in TRIED]


def vectors(words, bag, columns):
    rows = Tokenizer(replace(words.spec, length=90), words.vocabulary).rows(TRIED)
    return bag.vectors(tf.constant(rows), columns)


@pytest.mark.parametrize("mode", ["binary", "count", "tfidf", "freq"])
@pytest.mark.parametrize("settings", [{"num_words": 20}, {"num_words": 5, "oov_token": "?"}])
def test_bags_equal_texts_to_matrix(tmp_path, mode, settings):
    theirs = fitted(**settings)
    for content, name in ((theirs, "a.pkl"), (theirs.to_json().encode(), "a.json")):
        words = read(tmp_path, content, name, settings["num_words"], is_bag=True)
        bag = Bag(mode, words.first_id, words.idf if mode == "tfidf" else None)
        np.testing.assert_allclose(
            vectors(words, bag, settings["num_words"]), theirs.texts_to_matrix(TRIED, mode), 1e-6
        )


@pytest.mark.parametrize("mode", ["multi_hot", "count", "tf_idf"])
@pytest.mark.parametrize(
    "settings", [{"ngrams": (3, 1)}, {"ngrams": 2, "split": "character", "max_tokens": 12}]
)
def test_bags_equal_text_vectorizations(mode, settings):
    theirs = layers.TextVectorization(output_mode=mode, **settings)
    theirs.adapt(TEXTS)
    words = from_vectorizer(theirs)
    np.testing.assert_allclose(vectors(words, words.bag, theirs.vocabulary_size()), theirs(TRIED), 1e-6)


def test_a_word_list_uses_the_first_column_of_a_bag(tmp_path):
    words = read(tmp_path, ["cat", "dog", "end"], rows=3, is_bag=True)
    assert vectors(words, Bag("count", words.first_id), 3).numpy().tolist()[:3] == [
        [2, 1, 0],
        [0, 1, 0],
        [0, 0, 1],
    ]


def test_a_pickle_runs_nothing(tmp_path):
    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps({"word": Makes()}), as_npy(np.array([Makes()]))):
        with pytest.raises(EdgeclfError, match=r"mkdir.*runs no stored code"):
            read(tmp_path, content)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (pickle.dumps(INDEX)[:30], "truncated pickle"),
        (json.dumps(INDEX).encode()[:20], "JSON"),
        (b"\x89HDF\r\n", "not a pickle"),
        ({"a": 0.5}, "no words"),
        (KerasTokenizer(), "never fitted"),
        (fitted(), "embedding has 5 rows"),
    ],
)
def test_a_bad_tokenizer_is_named(tmp_path, content, message):
    with pytest.raises(EdgeclfError, match=rf"tokenizer\.pkl .*{message}"):
        read(tmp_path, content, rows=5)


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps(["no", "sì"]),
        pickle.dumps({"sì": 1, "no": 0}),
        '{"1": "sì", "0": "no"}'.encode(),
        "no\nsì\n".encode(),
        pickled_as("sklearn.preprocessing._label", "LabelEncoder", {"classes_": np.array(["no", "sì"])}, 5),
        pickled_as(
            "sklearn.preprocessing.label", "LabelEncoder", {"classes_": np.array(["no", "sì"], object)}
        ),
    ],
)
def test_label_names_from_a_file(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    assert read_names(tmp_path / "labels") == ["no", "sì"]


@pytest.mark.parametrize(
    "settings", [{}, {"standardize": None}, {"standardize": "lower", "split": "character"}]
)
@pytest.mark.parametrize("first", [0, 1])
def test_a_vectorizers_lines_show_its_settings_and_may_lack_the_empty_one(tmp_path, settings, first):
    theirs = layers.TextVectorization(**settings)
    theirs.adapt(TEXTS)
    lines = "\n".join(theirs.get_vocabulary()[first:]).encode()
    words = read(tmp_path, lines, "words.txt", theirs.vocabulary_size())
    assert ids(words) == [theirs([text]).numpy()[0].tolist() for text in TRIED]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"cat\ndog\n<UNK>", "--index-from"), (b"<PAD>\ncat 90\ndog 70", "one word per entry")],
)
def test_lines_that_could_give_wrong_ids_are_refused(tmp_path, content, message):
    with pytest.raises(EdgeclfError, match=message):
        read(tmp_path, content, "words.txt")
