"""Atomic replacement of several files in a folder, which leaves the folder's other files alone.

The new files are written to a staging folder, and one rename of that to `.edgeclf-pending` commits the
update. Then the earlier files move out and the new ones move in, so the folder never holds a mix of both. If
the process is killed in between, `Bundle` reads the pending files, and the next writer finishes the moves.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.bundle import PENDING_FILES
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.safe_writes import flush_to_disk, inherit_permissions

_PENDING, _NEW = Path(PENDING_FILES).parts
_STAGING, _OLD, _REMOVED = ".edgeclf-staging", "old", "removed"


def is_bookkeeping(entry: Path) -> bool:
    """Return whether a folder entry is one of edgeclf's temporary files rather than the user's."""
    return entry.name.startswith(".edgeclf-")


@dataclass(frozen=True)
class Update:
    """The staged changes to a folder, which `updating` applies when its block ends."""

    _staging: Path

    def path(self, name: str | Path) -> Path:
        """Return where to write the folder's file `name`."""
        return self._staged(_NEW, name)

    def names(self) -> list[Path]:
        """Return the files that were written so far."""
        return _files_in(self._staging / _NEW)

    def remove(self, names: Iterable[str]) -> None:
        """Mark files of the folder for removal."""
        for name in names:
            self._staged(_REMOVED, name).touch()

    def _staged(self, part: str, name: str | Path) -> Path:
        file = self._staging / part / name
        file.parent.mkdir(parents=True, exist_ok=True)
        return file


@contextmanager
def updating(folder: Path) -> Iterator[Update]:
    """Apply all the block's changes to `folder`, or none. Other writers wait until the block ends."""
    created, staging = not folder.exists(), folder / _STAGING
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with waiting_for_writers(folder):
            shutil.rmtree(staging, ignore_errors=True)  # left by a writer that was killed
            staging.mkdir()
            try:
                yield (update := Update(staging))
                for name in update.names():
                    flush_to_disk(staging / _NEW / name)
                    inherit_permissions(staging / _NEW / name, folder / name)
                _apply([(staging, folder / _PENDING), *_moves(folder, staging)], folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except BaseException:
        if created:
            with suppress(OSError):
                folder.rmdir()
        raise


@contextmanager
def waiting_for_writers(folder: Path) -> Iterator[None]:
    """Run the block with every update of `folder` finished, including one whose writer was killed."""
    with _locked(folder):
        if (folder / _PENDING).exists():
            _apply(_moves(folder, folder / _PENDING), folder)
        yield


def finish_killed_update(folder: Path) -> None:
    """Complete an update of `folder` whose writer was killed, if there is one."""
    try:
        if os.path.isdir(folder / _PENDING):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            with waiting_for_writers(folder):
                pass
    except OSError as error:
        raise EdgeclfError(f"Cannot finish an interrupted write to {folder}: {error.strerror}.") from None


def _files_in(folder: Path) -> list[Path]:
    """Return the paths of all files below `folder`, relative to it."""
    files = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
    return sorted(file.relative_to(folder) for file in files)


def _moves(folder: Path, update: Path) -> list[tuple[Path, Path]]:
    """Return the remaining (source, target) renames of the update whose files are now in `update`."""
    pending, new = folder / _PENDING, _files_in(update / _NEW)
    outgoing = [name for name in {*new, *_files_in(update / _REMOVED)} if os.path.lexists(folder / name)]
    moves = [(folder / name, pending / _OLD / name) for name in sorted(outgoing)]
    moves += [(pending / _NEW / name, folder / name) for name in new]
    for path in (path for move in moves for path in move):
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise OSError(0, f"{path.parent} is a link to a place outside the folder")
        if path.is_dir() and not path.is_symlink():
            raise OSError(0, f"{path} is a folder")
    return moves


def _apply(moves: list[tuple[Path, Path]], folder: Path) -> None:
    """Rename all the files, and roll back on failure or Ctrl-C."""
    started = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                target.rename(source)
        raise
    finally:
        subfolders = {
            each for move in moves for path in move for each in path.parents if folder in each.parents
        }
        for subfolder in sorted(subfolders, reverse=True):  # the innermost first
            if not is_bookkeeping(folder / subfolder.relative_to(folder).parts[0]):
                with suppress(OSError):
                    subfolder.rmdir()  # succeeds only if the moves have emptied it
    shutil.rmtree(folder / _PENDING, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on `folder`. The system releases it if the process dies, and leaves no file."""
    if sys.platform == "win32":
        descriptor, flags = -1, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
        while descriptor < 0:
            try:
                descriptor = os.open(folder / ".edgeclf-lock", flags)
            except FileExistsError:
                time.sleep(0.05)
    else:
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no locks, and must still be writable
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
