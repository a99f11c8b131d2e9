import json

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from edgeclf import EdgeclfError
from edgeclf.data import DataOptions, read_data


def read(path, **options):
    return read_data(DataOptions(data=path, **options))


def test_parquet(tmp_path):
    path = tmp_path / "data.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"text": ["null", "été", None], "label": [1, 0, 1]}), path)
    assert (read(path).texts, read(path).labels) == (["null", "été", ""], ["1", "0", "1"])
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(EdgeclfError, match=r"data\.parquet is a damaged"):
        read(path)


@pytest.mark.parametrize(
    "content",
    [
        [{"text": "hi", "label": "greet"}, {"text": "hey", "label": "greet"}],
        {"intents": [{"tag": "greet", "patterns": ["hi", "hey"], "responses": ["Hello!"]}]},
    ],
)
def test_a_json_list_and_a_chatbots_intents(tmp_path, content):
    (tmp_path / "data.json").write_text(json.dumps(content, indent=1))
    data = read(tmp_path / "data.json")
    assert (data.texts, data.labels) == (["hi", "hey"], ["greet"] * 2)


def test_a_folder_for_each_class(tmp_path):
    for name in ("pos/1.txt", "neg/2.txt", "neg/.DS_Store", "neg/notes.pdf", "unsup/3.txt", "urls.txt"):
        (tmp_path / "train" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "train" / name).write_bytes(f"café {name}".encode("cp1252"))
    data = read(tmp_path / "train", encoding="cp1252")
    assert (data.texts, data.labels) == (["café neg/2.txt", "café pos/1.txt"], ["neg", "pos"])
    assert data.notes[0].count(": 1") == 3
    with pytest.raises(EdgeclfError, match=r"2\.txt is not UTF-8.*--encoding"):
        read(tmp_path / "train")
    with pytest.raises(EdgeclfError, match=r"Did you mean --data .*train"):
        read(tmp_path)


@pytest.mark.parametrize(("step", "side"), [(1, "pre"), (-1, "post")])
@pytest.mark.parametrize("labels", [[1, 0], [[0, 1], [1, 0]], [True, False], [b"1", b"0"]])
def test_ids_show_their_padding(tmp_path, step, side, labels):
    np.savez(
        tmp_path / "data.npz", ids=np.array([[0, 0, 4, 0, 5], [0, 1, 2, 3, 0]])[:, ::step], labels=labels
    )
    data = read(tmp_path / "data.npz")
    assert (data.ids.padding, data.ids.length, data.labels) == (side, 5, ["1", "0"])
    assert [row.tolist()[::step] for row in data.ids.rows] == [[4, 0, 5], [1, 2, 3, 0]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1]]}, "no array named ids"),
        ({"ids": [[0.5]]}, "whole numbers"),
        ({"ids": np.array([[1], [1, 2]], object)}, "objects"),
        ({"ids": [[1]], "labels": [0, 1]}, "labels of shape"),
    ],
)
def test_bad_ids_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(EdgeclfError, match=rf"data\.npz .*{message}"):
        read(tmp_path / "data.npz")
