"""Compares our token ids with the real Tokenizer, TextVectorization and pad_sequences."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import settings as effort
from hypothesis import strategies as st
from tf_keras.preprocessing.text import Tokenizer as KerasTokenizer
from tf_keras.preprocessing.text import text_to_word_sequence

from edgeclf.importers.frameworks import keras
from edgeclf.importers.options import VocabularyOptions
from edgeclf.importers.tokenizers.tokenizer_files import read_tokenizer
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.runtime import tokenizer as module
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers.models import tokenizer
from tests.helpers.texts import CORPUS, PIECES

tricky = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
texts = st.one_of(tricky, st.text(max_size=20))


@pytest.fixture(params=["dictionary", "word table"])
def lookup(request, monkeypatch):
    monkeypatch.setattr(module, "_LONG_TEXT", 0 if request.param == "word table" else 10**9)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_words": 40},
        {"num_words": 40, "oov_token": "<OOV>"},
        {"lower": False, "oov_token": "the"},
        {"filters": ""},
        {"filters": "é’A-"},
        {"filters": "a.", "split": "\t"},
        {"split": "--"},
        {"split": "猫"},
        {"char_level": True},
        {"char_level": True, "lower": False, "num_words": 20, "oov_token": "<OOV>"},
    ],
    ids=str,
)
def test_ids_equal_the_keras_tokenizers(settings, tmp_path, lookup):
    theirs = KerasTokenizer(**settings)
    theirs.fit_on_texts(CORPUS)
    (tmp_path / "tokenizer.json").write_text(theirs.to_json())
    ours = tokenizer(read_tokenizer(tmp_path / "tokenizer.json", VocabularyOptions(), 10_000))

    @given(texts)
    @example("lone \ud800 surrogate")
    def same(text):
        assert ours.all_ids(text).tolist() == theirs.texts_to_sequences([text])[0]

    same()
    assert [ours.all_ids(text).tolist() for text in CORPUS] == theirs.texts_to_sequences(CORPUS)


@pytest.mark.parametrize("split", ["whitespace", "character"])
@pytest.mark.parametrize("standardize", ["lower_and_strip_punctuation", "lower", "strip_punctuation", None])
@pytest.mark.slow
def test_ids_equal_text_vectorizations(standardize, split, lookup):
    theirs = keras.layers.TextVectorization(300, standardize, split, ragged=True)
    theirs.adapt([text for text in CORPUS if "[UNK]" not in text and "\x00" not in text])
    ours = tokenizer(from_vectorizer(theirs))

    @given(st.lists(texts, min_size=1, max_size=10))
    @example(CORPUS)
    def same(batch):
        expected = theirs([text.encode() for text in batch]).to_list()
        assert [ours.all_ids(text).tolist() for text in batch] == expected

    same()


def test_a_word_index_gives_the_ids_of_the_imdb_data_set(tmp_path, lookup):
    words = dict.fromkeys(word for text in CORPUS for word in text_to_word_sequence(text))
    ranks = {word: rank for rank, word in enumerate(words, 1)}
    (tmp_path / "index.json").write_text(json.dumps(ranks))
    offsets = VocabularyOptions(index_from=3, start_id=1, oov_id=2)
    ours = tokenizer(read_tokenizer(tmp_path / "index.json", offsets, 50))
    for text in CORPUS:
        ids = [ranks[word] + 3 for word in text_to_word_sequence(text)]
        assert ours.all_ids(text).tolist() == [1] + [number if number < 50 else 2 for number in ids]


@given(
    st.lists(st.integers(0, 70_000), max_size=9), st.integers(1, 6), *[st.sampled_from(["pre", "post"])] * 2
)
def test_truncation_and_padding_equal_pad_sequences(ids, length, padding, truncating):
    spec = replace(TextSpec(), length=length, padding=padding, truncating=truncating)
    tokenizer, text = Tokenizer(spec, {str(each): each for each in ids}), " ".join(map(str, ids))
    expected = keras.utils.pad_sequences([ids], length, "int32", padding, truncating)
    for row in (tokenizer.row(text), tokenizer.rows([text]), tokenizer.pad_or_truncate(np.array(ids))):
        np.testing.assert_array_equal(row, expected, strict=True)


@given(
    st.lists(st.sampled_from([*PIECES, " a ", " b ", "a a ", "Σ.'"]), min_size=20, max_size=80).map("".join),
    st.builds(
        TextSpec,
        lower=st.sampled_from(["unicode", "ascii"]),
        filters=st.sampled_from([".,-", "é"]),
        delete=st.sampled_from(["", "_"]),
        split=st.sampled_from(["separator", "whitespace", "character"]),
        separator=st.sampled_from([" ", "a"]),
        unknown_id=st.sampled_from([None, 1]),
        start_id=st.sampled_from([None, 2]),
        length=st.integers(1, 4),
        truncating=st.sampled_from(["pre", "post"]),
        ngrams=st.sampled_from([(1,), (1, 2)]),
    ),
)
@example("aΣ" + ".'" * 30 + "b", TextSpec("unicode", filters=".", length=1, truncating="post"))
@effort(max_examples=1500)
def test_reading_only_the_kept_end_of_a_text_changes_nothing(text, spec):
    words = [
        "a",
        "b",
        "z",
        "the",
        "he",
        "e",
        "th",
        "t",
        "'",
        "σ",
        "ς",
        "aσ",
        "aς",
        "a a",
        "a b",
        "b a",
        "e a",
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_LONG_TEXT", 0)
        patch.setattr(module, "_CHARACTERS_PER_TOKEN", 6)
        ours = Tokenizer(spec, {word: number for number, word in enumerate(words, 3)})
    whole = ours.all_ids(text)
    row = ours.pad_or_truncate(whole)
    assert ours.read(text) == (row.tobytes(), len(whole) > spec.length, row.max() < 3)


def test_a_huge_text_costs_no_more_memory_than_a_long_one():
    ours, text = Tokenizer(TextSpec("unicode", length=100), {"é": 1}), "É word " * 5_000_000
    tracemalloc.start()
    ours.read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
