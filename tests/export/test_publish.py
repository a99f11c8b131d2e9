import shutil
from pathlib import Path

import pytest

from edgeclf import EdgeclfError
from edgeclf.export.publish import publish

NEW = {"model.tflite": b"new", "vocabulary.json": b"new", "manifest.json": b"new"}


def tree(folder):
    return {str(path.relative_to(folder)): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def earlier(topics, tmp_path):
    folder = shutil.copytree(topics.out, tmp_path / "bundle")
    (folder / "notes.txt").write_bytes(b"mine")
    return folder


def test_a_new_bundle_replaces_all_of_the_old_one_and_nothing_else(earlier):
    publish(NEW, earlier)
    assert tree(earlier) == NEW | {"notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "model.tflite"])
def test_a_folder_that_is_no_bundle_is_left_alone(tmp_path, name):
    (tmp_path / name).write_bytes(b'{"name": "my app"}')
    for destination in (tmp_path, tmp_path / name):
        with pytest.raises(EdgeclfError):
            publish(NEW, destination)
    assert tree(tmp_path) == {name: b'{"name": "my app"}'}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 3), ("rename", 10)])
def test_a_failure_at_any_step_changes_nothing(earlier, monkeypatch, failure, method, calls):
    before, original = tree(earlier.parent), getattr(Path, method)
    for failing in range(calls):
        count = iter(range(100))

        def flaky(*arguments, count=count, failing=failing):
            original(*arguments)
            if next(count) == failing:
                raise failure

        monkeypatch.setattr(Path, method, flaky)
        with pytest.raises((KeyboardInterrupt, EdgeclfError)):
            publish(NEW, earlier)
        assert tree(earlier.parent) == before


def test_a_failed_first_export_leaves_no_folder(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(EdgeclfError, match="No space"):
        publish(NEW, tmp_path / "bundle")
    assert tree(tmp_path) == {}
