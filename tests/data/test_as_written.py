"""Labels and texts come out as the file has them, or the message names why they cannot."""

import json
import math

import numpy as np
import openpyxl
import pytest

from edgeclf import EdgeclfError
from edgeclf.data import Data, DataOptions, read_data
from edgeclf.data.labels import output_indices, sorted_names
from edgeclf.export import ExportOptions
from edgeclf.export.infer.label_names import initial_label_names
from edgeclf.tasks import SingleLabel
from edgeclf.training import TrainOptions
from edgeclf.training.splits import split


def read(tmp_path, content, name="data.csv", **options):
    (tmp_path / name).write_text(content, "utf-8")
    return read_data(DataOptions(data=tmp_path / name, **options))


def labelled(labels, copies=4):
    return Data("data.csv", [f"text {row}" for row in range(copies * len(labels))], labels * copies)


def trained_names(found, **options):
    return split(labelled(found), None, TrainOptions(**options), []).labels


@pytest.mark.parametrize(
    "labels", [["007", "010"], ["001", "01", "1"], ["NA", "EU"], ["[deleted]", "a, b", "c"]]
)
def test_labels_keep_their_spelling(tmp_path, labels):
    data = read(tmp_path, "text,label\n" + "".join(f'x,"{label}"\n' for label in labels))
    assert trained_names(data.labels) == sorted_names(data, len(labels)) == sorted(labels)
    assert output_indices(data, labels).tolist() == list(range(len(labels)))


def test_zero_padded_labels_are_numbers_only_where_that_merges_nothing():
    assert output_indices(labelled(["010", "007"], 1), ["7", "10"]).tolist() == [1, 0]
    for labels, names in [(["01", "1"], ["no", "yes"]), (["001"], ["01", "1"])]:
        with pytest.raises(EdgeclfError, match="none of the model's outputs"):
            output_indices(labelled(labels), names)


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (math.nan, "has no label"),
        (None, "has no label"),
        ([["a"], ["b"]], "nested list"),
        ({"a": 1}, "an object"),
    ],
)
def test_a_json_label_that_is_no_class_is_named(tmp_path, label, message):
    records = [{"text": "x", "label": "a"}, {"text": "y", "label": label}]
    with pytest.raises(EdgeclfError, match=f"Line 2 .*{message}"):
        read(tmp_path, "\n".join(map(json.dumps, records)), "data.jsonl")


@pytest.mark.parametrize(
    ("label", "message"),
    [("NaN", "no label"), ("#N/A", "no label"), ("{'a': 1}", "an object"), ("[[0], [1]]", "nested list")],
)
def test_so_is_one_in_a_csv_file(tmp_path, label, message):
    with pytest.raises(EdgeclfError, match=f"Line 3 .*{message}"):
        read(tmp_path, f'text,label\nx,1\ny,"{label}"\n')


@pytest.mark.parametrize("label", ["['a', 'b']", "[0, 1]", "[]"])
def test_a_list_never_becomes_a_class(tmp_path, label):
    data = read(tmp_path, f'text,label\nx,1\ny,"{label}"\n')
    with pytest.raises(EdgeclfError, match="a list"):
        SingleLabel().truth(data, ["0", "1"])
    with pytest.raises(EdgeclfError, match="a list"):
        trained_names(data.labels, task="single-label")


def test_a_missing_label_among_ids_is_named(tmp_path):
    np.savez(tmp_path / "data.npz", ids=[[1], [2]], labels=[1, math.nan])
    with pytest.raises(EdgeclfError, match=r"Row 2 .* no label"):
        read_data(DataOptions(data=tmp_path / "data.npz"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", "a,b"], "several labels"),
        (["a|b", "b|c", "a|c"], "several labels"),
        (["1", "2.5", "4.25"], "continuous"),
        (["1,5", "3,75"], "continuous"),
    ],
)
def test_tags_and_ratings_are_no_classes_unless_they_are_named(labels, message):
    with pytest.raises(EdgeclfError, match=message):
        trained_names(labels, task="single-label")
    with pytest.raises(EdgeclfError, match=message):
        initial_label_names(
            ExportOptions(model="model.keras"), labelled(labels), SingleLabel(), len(labels), []
        )
    assert trained_names(labels, labels=labels) == labels


@pytest.mark.parametrize("row", ["{text},{label}", "{label},{text}", "7;{text};{label}"])
@pytest.mark.parametrize("labels", [["ham", "spam"] * 150, [f"c{row // 4}" for row in range(300)]])
@pytest.mark.parametrize("closing", [41, 230])
def test_a_stray_quote_that_swallows_rows_is_named(tmp_path, row, labels, closing):
    texts = [f"some words {at}" for at in range(300)]
    texts[40], texts[closing] = '"open', 'six feet 2"'
    lines = [row.format(text=text, label=label) for text, label in zip(texts, labels, strict=True)]
    with pytest.raises(EdgeclfError, match=f"Line 42 .* stray quote.* {closing - 40} rows"):
        read(tmp_path, "\n".join([row.format(text="text", label="label").replace("7", "id"), *lines]))


def test_a_text_of_many_lines_is_still_one_text(tmp_path):
    letter = "Dear all,\nthe roses are red, the violets blue,\nand so on, and so forth\nYours,ham\n" * 5
    assert read(tmp_path, f'text,label\n"{letter}",spam\nhi,ham\n').texts == [letter, "hi"]


def test_so_is_one_that_holds_lines_of_the_tsv_file_it_came_from(tmp_path):
    text = "Keep calm, all\rham\tYes, call me\rham\tLater, then"
    assert read(tmp_path, f'label,text\nham,"{text}"\nspam,Win\n').texts == [text, "Win"]


def test_a_title_beside_a_body_is_not_taken_for_the_whole_text(tmp_path):
    rows = "".join(f"Title {row},the body of story number {row},{row % 2}\n" for row in range(30))
    with pytest.raises(EdgeclfError, match="--text-column title,body"):
        read(tmp_path, "title,body,label\n" + rows)
    assert read(tmp_path, "title,body,label\n" + rows, text_column="title,body").texts[1] == (
        "Title 1 the body of story number 1"
    )
    assert read(tmp_path, "name,text,label\n" + rows).texts[1] == "the body of story number 1"


@pytest.mark.parametrize("at", [0, 1, 7])
@pytest.mark.parametrize("text", ["message", "Text"])
def test_a_text_that_is_a_columns_name_is_no_header(tmp_path, at, text):
    texts = [text if row == at else f"see you at {row}" for row in range(30)]
    content = "".join(f"{('ham', 'spam')[row % 2]}\t{text}\n" for row, text in enumerate(texts))
    data = read(tmp_path, content, "data.tsv")
    assert (data.texts, data.labels) == (texts, ["ham", "spam"] * 15)


def test_texts_that_spill_into_unnamed_columns_are_joined_and_counted(tmp_path):
    content = "v1,v2,,,\nham,Fine,,,\nspam,Win now, call us, today,\nham,So, ok,,\n"
    data = read(tmp_path, content, text_column="v2", label_column="v1")
    assert (data.texts, data.labels) == (
        ["Fine", "Win now, call us, today", "So, ok"],
        ["ham", "spam", "ham"],
    )
    assert data.notes[0].startswith("Rejoined 2 texts")
    with pytest.raises(EdgeclfError, match=r"Line 3 .*--text-column 2"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "line", ["__label__{label} {text}\n", "{text} __label__{label}\r\n\r\n", "__label__{label}\t{text}\n"]
)
def test_fasttext_files(tmp_path, line):
    content = line.format(label="good", text='so, "fine"') + line.format(label="007", text="no; bad")
    data = read(tmp_path, content, "data.train")
    assert (data.texts, data.labels) == (['so, "fine"', "no; bad"], ["good", "007"])
    assert output_indices(data, ["__label__007", "__label__good"]).tolist() == [1, 0]


def test_excel_files(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My reviews"], [], ["Text", "Label"], ['Café, "très"\nbien', 7], [42, 10], [None, None]):
        book.active.append(row)
    book.active["B4"].number_format = "000"
    book.create_sheet("Cover", 0).append(["Not data"])
    book.save(path := tmp_path / "data.xlsx")
    data = read_data(DataOptions(data=path))
    assert (data.texts, data.labels) == (['Café, "très"\nbien', "42"], ["007", "10"])
    assert "sheets other than 'Sheet': 1" in data.notes[0]
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(EdgeclfError, match=r"data\.xlsx is a damaged"):
        read_data(DataOptions(data=path))
