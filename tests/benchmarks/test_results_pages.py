"""Every results page must equal what its saved measurements render to."""

import numpy as np
import pytest

from benchmarks import measurements
from benchmarks.pages import render, rendered_files


def test_every_page_and_the_readme_are_as_rendered():
    rendered = rendered_files()
    assert set(measurements.FOLDER.parent.glob("*.md")) <= rendered.keys()
    for file, content in rendered.items():
        assert file.read_text("utf-8") == content, f"Run make results: {file.name} differs."


def test_every_saved_row_names_a_clean_commit_and_its_machine():
    rows = [
        row for file in measurements.FOLDER.iterdir() for row in measurements.Measurements(file).rows.values()
    ]
    assert rows
    assert all(row["commit"].isalnum() and row["machine"] for row in rows)


def test_a_slowdown_on_two_threads_is_shown_as_a_miss():
    measured = measurements.Measurements(measurements.FOLDER / "interfaces.json")
    measured.figures("calls")["titles_bow/onnx"]["batch_us_a_text"].update(one_thread=1, two_threads=8)
    assert "| **0.12x** |" in render(measured)


def test_a_stopped_run_resumes_and_keeps_each_rows_commit(tmp_path):
    def crash():
        raise KeyboardInterrupt

    first = measurements.Run(tmp_path / "page.json", "aaa")
    first.measure("kind/one", lambda: {"us": 1})
    with pytest.raises(KeyboardInterrupt):
        first.measure("kind/two", crash)
    second = measurements.Run(tmp_path / "page.json", "bbb")
    second.measure("kind/one", crash)
    second.measure("kind/two", lambda: {"us": 2})
    saved = measurements.Measurements(tmp_path / "page.json")
    assert saved.figures("kind") == {"one": {"us": 1}, "two": {"us": 2}}
    assert [row["commit"] for row in saved.rows.values()] == ["aaa", "bbb"]


def test_numpy_figures_are_saved_as_plain_numbers(tmp_path):
    run = measurements.Run(tmp_path / "page.json", "aaa")
    run.measure("kind/one", lambda: {"error": np.float32(0.25), "count": np.int64(3), "met": np.True_})
    saved = measurements.Measurements(tmp_path / "page.json")
    assert saved.figures("kind") == {"one": {"error": 0.25, "count": 3, "met": True}}
