import pytest

from edgeclf import EdgeclfError
from edgeclf.data import Data
from edgeclf.data.labels import output_indices, sorted_names


def data(*labels):
    return Data("data.csv", [""] * len(labels), list(labels))


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (["b", "A", "a"], ["a", "b"], [1, 0, 0]),
        (["1", "0", "1.0"], ["no", "yes"], [1, 0, 1]),
        (["10", "2"], list("abcdefghijk"), [10, 2]),
        (["1", "2.0"], ["1", "2", "output_2"], [0, 1]),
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
    with pytest.raises(EdgeclfError, match=r"3 different labels.* 2 outputs.*'ys'"):
        sorted_names(data("yes", "no", "yes", "no", "ys"), 2)
