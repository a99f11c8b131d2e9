"""Bundles under simultaneous writers and kill -9."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import export
from edgeclf.export.publish import publish
from edgeclf.runtime.bundle import MANIFEST, Bundle
from edgeclf.support.folder_updates import finish_killed_update, updating
from edgeclf.support.safe_writes import new_file, write_file

KILLED_AT_A_RENAME = """
import os, pathlib, sys
from edgeclf.export.publish import publish

source, folder, left = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
def rename(old, new, rename=pathlib.Path.rename):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
    rename(old, new)
pathlib.Path.rename = rename
publish({each.name: each.read_bytes() for each in source.iterdir()}, folder)
"""


def files_of(folder):
    bundle = Bundle(folder)
    return {name: bundle.read(name) for name in bundle.checksums} | {
        MANIFEST: bundle.path(MANIFEST).read_bytes()
    }


def names_in(folder):
    return {str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file()}


@pytest.fixture(scope="module")
def other(topics, tmp_path_factory):
    return export(
        replace(topics, quantize="none", format=["onnx"], out=tmp_path_factory.mktemp("other"))
    ).folder


@pytest.mark.parametrize("is_new", [True, False])
def test_simultaneous_writers_leave_one_whole_bundle(topics, other, tmp_path, is_new):
    versions = [files_of(topics.out), files_of(other)]
    with ThreadPoolExecutor(2) as pool:
        for attempt in range(60):
            folder = tmp_path / str(attempt * is_new)
            list(pool.map(publish, versions, [folder] * 2))
            assert files_of(folder) in versions
            assert names_in(folder) == files_of(folder).keys()


def test_a_kill_at_any_step_leaves_the_old_bundle_or_the_new_one(topics, other, tmp_path):
    old, new, found = files_of(topics.out), files_of(other), []
    for renames in range(30):
        folder = shutil.copytree(topics.out, tmp_path / str(renames))
        (folder / "notes.txt").write_text("mine")
        status = subprocess.run(
            [sys.executable, "-c", KILLED_AT_A_RENAME, other, folder, str(renames)]
        ).returncode
        found.append(files_of(folder))
        assert Classifier.load(folder).predict("w4 w7").label == "football"
        in_place = {name: (folder / name).read_bytes() for name in old if (folder / name).exists()}
        assert in_place.items() <= old.items() or in_place.items() <= new.items(), "no app may see a mix"
        publish(new, folder)
        assert names_in(folder) == {*new, "notes.txt"}
        if status != -signal.SIGKILL:
            break
    assert status == 0
    assert found == [old] + [new] * renames and renames > 10


def test_a_pending_update_from_a_stranger_cannot_reach_outside_its_folder(tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    (folder / ".edgeclf-pending/new/link").mkdir(parents=True)
    (folder / ".edgeclf-pending/new/link/file").write_text("theirs")
    outside.mkdir()
    (folder / "link").symlink_to(outside)
    with pytest.raises(EdgeclfError, match="outside the folder"):
        finish_killed_update(folder)
    assert not list(outside.iterdir())


def test_new_files_get_ordinary_permissions_and_replaced_ones_keep_theirs(tmp_path):
    def write_all():
        write_file(tmp_path / "single", b"")
        with updating(tmp_path / "folder") as update:
            update.path("inner/file").touch()
        paths = ("single", "folder/inner/file", "folder/inner", "folder")
        return [stat.S_IMODE((tmp_path / each).stat().st_mode) for each in paths]

    before = os.umask(0o022)
    try:
        assert write_all() == [0o644, 0o644, 0o755, 0o755]
        for name in ("single", "folder/inner/file"):
            (tmp_path / name).chmod(0o600)
        assert write_all()[:2] == [0o600, 0o600]
    finally:
        os.umask(before)


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    (tmp_path / "file").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "file") as new:
        new.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
