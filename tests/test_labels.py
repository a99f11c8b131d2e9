import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.data import Data
from edgeclf.labels import doubt_about_order, output_indices, sorted_names


def data(*labels):
    return Data("data.csv", [""] * len(labels), list(labels))


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (["b", "A", "a"], ["a", "b"], [1, 0, 0]),
        (["1", "0", "1.0"], ["no", "yes"], [1, 0, 1]),
        (["10", "2"], list("abcdefghijk"), [10, 2]),
        (["1", "3.0"], ["1", "2", "3"], [0, 2]),
    ],
)
def test_labels_are_names_or_output_indices(labels, names, expected):
    assert output_indices(data(*labels), names).tolist() == expected


@pytest.mark.parametrize("label", ["2", "-1", "maybe"])
def test_an_unknown_label_is_named(label):
    with pytest.raises(EdgeclfError, match=f"'{label}'"):
        output_indices(data(label), ["no", "yes"])


def test_sorted_names_must_fit_the_outputs():
    assert sorted_names(data("yes", "no", "Yes", "yes"), 2) == ["no", "yes"]
    with pytest.raises(EdgeclfError, match=r"2 different labels.* 3 outputs"):
        sorted_names(data("yes", "no"), 3)


@pytest.mark.parametrize(("classes", "skill"), [(2, 0.3), (3, 0.5), (10, 0.8), (50, 0.6)])
def test_predictions_bear_out_the_right_order_only(classes, skill):
    random, names = np.random.default_rng(0), list(map(str, range(classes)))
    truth = random.integers(classes, size=2500)
    guesses = random.integers(classes, size=2500)
    predicted = np.where(random.random(2500) < skill, truth, guesses)
    swapped = np.array([1, 0, *range(2, classes)])
    assert doubt_about_order(predicted, truth, names) is None
    for wrong in (swapped[predicted], (predicted + 1) % classes, guesses, 0 * truth):
        assert doubt_about_order(wrong, truth, names)
