from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeclf import EdgeclfError
from edgeclf.data import Data
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.training import TrainOptions
from edgeclf.training.encoding import EncodedSplit
from edgeclf.training.splits import split


def data(rows):
    return Data(Path("data.csv"), *map(list, zip(*rows, strict=True)))


def numbered(**counts):
    return [(f"{label} text {at}", label) for label, count in counts.items() for at in range(count)]


def test_each_class_has_its_share_in_each_split():
    notes = []
    parts = split(data(numbered(a=800, b=100, c=3, d=1)), None, TrainOptions(), notes).parts
    assert Counter(parts["validation"].labels) == Counter(parts["test"].labels) == {"a": 80, "b": 10, "c": 1}
    assert Counter(parts["train"].labels) == {"a": 640, "b": 80, "c": 1, "d": 1}
    assert notes[0].endswith("such as d.")


@given(
    st.lists(st.tuples(st.integers(0, 19), st.sampled_from(["{}", "{}!", " {} "]), st.sampled_from("ab"))),
    st.integers(0, 9),
)
def test_copies_of_a_text_stay_together_and_no_row_is_lost(copies, seed):
    rows = numbered(a=20, b=20) + [(form.format(f"A  Text {at}"), label) for at, form, label in copies]
    parts = split(data(rows), None, TrainOptions(seed=seed), []).parts.values()
    assert sorted(row for part in parts for row in zip(part.texts, part.labels, strict=True)) == sorted(rows)
    words = [{tuple(text.lower().strip("!").split()) for text in part.texts} for part in parts]
    assert sum(map(len, words)) == 40


def test_texts_of_the_test_file_are_left_out_of_training():
    notes, test = [], data(numbered(a=5, b=5))
    parts = split(data(numbered(a=50, b=50)), test, TrainOptions(), notes).parts
    assert parts["test"].texts == test.texts
    assert len({*parts["train"].texts, *parts["validation"].texts} - set(test.texts)) == 90
    assert len(parts["train"].texts) + len(parts["validation"].texts) == 90
    assert "Left out 10" in notes[0]


@pytest.mark.parametrize(
    ("counts", "names"),
    [({"10": 9, "2": 9, "2.0": 9}, ["2", "10"]), ({"spam": 9, "Spam": 2, "ham": 9}, ["ham", "spam"])],
)
def test_spellings_of_one_label_are_one_class(counts, names):
    splits = split(data(numbered(**counts)), None, TrainOptions(), [])
    assert splits.labels == names
    assert set(splits.parts["train"].labels) == set(names)


@pytest.mark.parametrize(
    ("rows", "test", "message"),
    [
        (numbered(a=9), None, "two or more"),
        (numbered(a=2, b=2), None, "too few"),
        ([(f"text {at}", f"id{at}") for at in range(30)], None, "--label-column"),
        (numbered(a=9, b=9), numbered(a=9, b=9), "without those of --test"),
        (numbered(a=9, b=9), numbered(c=1), "the label 'c'"),
    ],
)
def test_data_that_cannot_be_learned_from_is_refused(rows, test, message):
    with pytest.raises(EdgeclfError, match=message):
        split(data(rows), test and data(test), TrainOptions(), [])


@pytest.mark.parametrize(
    "settings",
    [
        {"arch": "bert"},
        {"epochs": 0},
        {"dropout": 1},
        {"learning_rate": float("nan")},
        {"units": 8},
        {"test_share": 20},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(EdgeclfError, match="--" + next(iter(settings)).replace("_", "-")):
        TrainOptions(**settings)


def test_batches_of_similar_length_hold_each_text_once_and_little_padding():
    random = np.random.default_rng(0)
    rows = [np.ones(size, np.int32) for size in random.integers(1, 300, 2000)]
    part = EncodedSplit(TextSpec(length=300, padding="post"), rows, np.zeros(2000), any_length=True)
    batches = list(part.batches(32, random, by_length=True))
    assert sorted(np.concatenate(batches)) == list(range(2000))
    assert sum(part.ids(batch).size for batch in batches) < 1.1 * part.sizes.sum()
