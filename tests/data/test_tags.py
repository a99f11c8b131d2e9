"""Multi-label data gives the same tags in every form, and regression targets the same numbers."""

import json

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.data import DataOptions, read_data
from edgeclf.tasks import MultiLabel, Regression

NAMES = ["rude", "spam", "threat"]
TRUTH = [[1, 1, 0], [0, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0, 1]]
TAGS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in TRUTH]


def read(tmp_path, content, **options):
    (tmp_path / "data.txt").write_text(content, "utf-8")
    return read_data(DataOptions(data=tmp_path / "data.txt", **options))


def lines(header, form):
    return "\n".join([*header, *map(form, TAGS, TRUTH)]) + "\n"


def columns(header, no="0", yes="1", text="some few words"):
    return lines([header], lambda _, row: ",".join([text, *(yes if each else no for each in row)]))


def one_column(form):
    return lines(["text\tlabels"], lambda tags, row: f"a text\t{form(tags, row)}")


FORMS = {
    "0/1 columns": columns("text,rude,spam,threat"),
    "booleans": columns("text,rude,spam,threat", "False", "TRUE"),
    "floats, an id and another text column": columns(
        "id,comment_text,rude,spam,threat", "0.0", "1.0", "7f,a b c"
    ),
    "commas": one_column(lambda tags, _: ", ".join(tags)),
    "bars": one_column(lambda tags, _: "|".join(tags)),
    "indices": one_column(lambda tags, _: ",".join(str(NAMES.index(tag)) for tag in tags)),
    "Python lists": one_column(lambda tags, _: tags),
    "NumPy arrays": one_column(lambda tags, _: np.array(tags)),
    "NumPy vectors": one_column(lambda _, row: np.array(row)),
    "JSON lists": lines([], lambda tags, _: json.dumps({"text": "a text", "labels": tags})),
    "JSON vectors": lines([], lambda _, row: json.dumps({"text": "a text", "labels": row})),
    "fastText": lines([], lambda tags, _: "".join(f"__label__{tag} " for tag in tags) + "a text"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tags(tmp_path, form):
    assert MultiLabel().truth(read(tmp_path, FORMS[form]), NAMES).tolist() == np.array(TRUTH, bool).tolist()


def test_so_do_token_ids(tmp_path):
    np.savez(tmp_path / "data.npz", ids=np.ones((5, 2)), labels=TRUTH)
    assert (MultiLabel().truth(read_data(DataOptions(data=tmp_path / "data.npz")), NAMES) == TRUTH).all()


def test_label_columns_can_be_chosen_and_one_hot_columns_are_single_labels(tmp_path):
    data = read(tmp_path, FORMS["0/1 columns"], label_column="threat,rude")
    assert data.label_columns == ("threat", "rude")
    assert MultiLabel().truth(data, NAMES)[:, 1].sum() == 0
    assert read(tmp_path, "text,a,b\nx,0,1\ny,1,0\n").labels == ["b", "a"]


def test_a_wrong_cell_in_a_label_column_is_named(tmp_path):
    with pytest.raises(EdgeclfError, match=r"Line 4 .* '-1' in the label column 'a'"):
        read(tmp_path, "text,a,b,c\n" + "x,0,1,0\n" * 2 + "y,-1,1,1\n")


def test_a_none_label_is_no_tag(tmp_path):
    data = read(tmp_path, 'text,label\nx,"rude,spam"\ny,Clean\n')
    assert MultiLabel(none_label="clean").truth(data, NAMES).sum(axis=1).tolist() == [2, 0]
    with pytest.raises(EdgeclfError, match="one of the model's outputs"):
        MultiLabel(none_label="spam").truth(data, NAMES)


def test_targets_may_have_a_decimal_comma_but_no_doubtful_one(tmp_path):
    data = read(tmp_path, "text;rating\nx;4,5\ny;-1e2\nz;1,125\n")
    assert Regression().truth(data, ["value"]).tolist() == [4.5, -100, 1.125]
    for wrong in ("1,250", "high", "1e99"):
        with pytest.raises(EdgeclfError, match=f"'{wrong}', but regression needs a number"):
            Regression().truth(read(tmp_path, f"text;label\nx;1\ny;{wrong}\n"), ["value"])


def test_a_label_column_may_have_a_usual_name_among_others(tmp_path):
    (tmp_path / "data.csv").write_text("text,target,insult\nx,1,1\ny,0,1\n")
    assert read_data(DataOptions(data=tmp_path / "data.csv"), multi_label=True).label_columns == (
        "target",
        "insult",
    )
