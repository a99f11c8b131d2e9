"""The vocabulary of `train` must not leak texts, and its tokenizer must split words correctly."""

from dataclasses import replace

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.data import Data
from edgeclf.export import ExportOptions, export
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.training import TrainOptions, train
from edgeclf.training.model_config import ARCHITECTURES
from edgeclf.training.vocabulary import build_vocabulary
from tests.helpers.texts import TOPICS, topic_texts, write_csv

TEXTS = [text for text, _ in topic_texts(300)]
SECRET = "call 5550123 and say hunter2 hunter2"


def vocabulary(texts, arch="bow", tokenize="words", **settings):
    config = TrainOptions(arch=arch, tokenize=tokenize, **settings).model_config(arch)
    return build_vocabulary(config, Data("data.csv", texts, None))


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize(
    "settings", [{}, {"words": 100_000}, {"tokenize": "keras-tokenizer"}, {"tokenize": "subwords"}]
)
def test_nothing_of_one_text_enters_though_it_is_repeated_or_copied(arch, settings):
    _, words = vocabulary([*TEXTS, SECRET, SECRET, f"“{SECRET.upper()}!”"], arch, **settings)
    assert "w3" in words
    assert not [word for word in words if any(part in SECRET.split() for part in word.split())]


def test_the_default_bundle_holds_nothing_of_a_single_text(tmp_path):
    secrets = [(f"call 555{at:04} and say hunter{at}x", TOPICS[0]) for at in range(10)]
    data = write_csv(tmp_path / "data.csv", [*topic_texts(300), *secrets])
    folder = train(TrainOptions(data=data, out=tmp_path / "trained")).folder
    export(ExportOptions(model=folder / "model.keras", format=["onnx"], out=tmp_path / "bundle"))
    bundle = Bundle(tmp_path / "bundle")
    words = " ".join(bundle.vocabulary())
    assert "and say" in words
    assert "5550003" not in words and "hunter" not in words
    found = [set(bundle.tokenizer().words(text)) for text in {*TEXTS, *dict(secrets)}]
    assert min(sum(word in each for each in found) for word in bundle.vocabulary()) == 2


def test_every_entry_is_in_two_texts():
    spec, words = vocabulary(TEXTS)
    found = [set(Tokenizer(spec, {}).words(text)) for text in set(TEXTS)]
    assert min(sum(word in each for each in found) for word in words) == 2


def test_the_order_is_not_that_of_any_text():
    texts = [*TEXTS, "zebra yak xerus"]
    _, words = vocabulary(texts, min_texts=1)
    assert words == vocabulary(np.random.default_rng(0).permutation(texts).tolist(), min_texts=1)[1]
    assert list(words)[-5:] == ["xerus", "yak", "yak xerus", "zebra", "zebra yak"]


def test_texts_that_share_no_word_are_refused():
    with pytest.raises(EdgeclfError, match="--min-texts 1"):
        vocabulary(["one", "two"])


@pytest.mark.parametrize(
    "gap", ["\xa0", "\u2009", "\u3000", "\u200b", "\x85", "\v", "—", "…", "，", "”«", "¿", "،"]
)
@pytest.mark.parametrize("copies", [1, 200])
def test_words_end_at_unicode_spaces_and_punctuation(gap, copies):
    spec, words = vocabulary(TEXTS, "gru")
    tokenizer = Tokenizer(spec, words)
    for _ in range(2):  # the second long text goes through the word table
        assert tokenizer.all_ids(f"W3{gap}w4{gap}" * copies).tolist() == [words["w3"], words["w4"]] * copies


def test_both_apostrophes_give_the_same_word():
    assert Tokenizer(vocabulary(TEXTS, "gru")[0], {}).words("Don't don’t ‘go’") == ["dont", "dont", "go"]


def test_short_texts_get_subwords_and_their_common_symbols_become_words():
    spec, words = vocabulary([*TEXTS, "w1?🙂", "w2 🙂?", "w3 § w4"], tokenize="subwords")
    assert spec.isolated == "?🙂"
    assert Tokenizer(replace(spec, ngrams=(1,), subwords=(3,)), {}).words("Ab?") == [
        "ab",
        "?",
        "  ab",
        " ab ",
        "  ? ",
    ]
    assert {"?", "🙂", "  w1"} <= words.keys()
