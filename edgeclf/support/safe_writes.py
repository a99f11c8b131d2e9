"""Writes that a crash, a full disk or a second writer cannot leave half done.

This file is sent to boards over ssh, so it imports only the standard library and stays within Python
3.7. `folder_updates` builds on it to replace several files of a folder together.
"""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def flush_to_disk(file: Path) -> None:
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())


def inherit_permissions(new: Path, earlier: Path) -> None:
    """Copy the permissions of `earlier` to `new`, so that a private file stays private when replaced."""
    with suppress(FileNotFoundError, PermissionError):  # some file systems have no modes to set
        shutil.copymode(earlier, new)


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    # tempfile is unsuitable: it grants access to the owner only, and on Windows a move keeps that.
    temporary = target.with_name(f".edgeclf-{uuid.uuid4().hex}{target.suffix[:16]}")
    try:
        yield temporary
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        elif temporary.exists():
            temporary.unlink()


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a path to write. If the block succeeds, that file replaces `target` in one step."""
    target = target.resolve()  # replace the file that a symlink points to, not the symlink
    with _temporary_beside(target) as temporary:
        yield temporary
        flush_to_disk(temporary)
        inherit_permissions(temporary, target)
        temporary.replace(target)


def write_file(target: Path, content: bytes) -> None:
    """Replace the content of `target` atomically."""
    with new_file(target) as temporary:
        temporary.write_bytes(content)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill, which then becomes `target`. If another process was quicker, its copy stays."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with _temporary_beside(target) as temporary:
        temporary.mkdir()
        yield temporary
        try:
            temporary.rename(target)
        except OSError:
            if not target.is_dir():
                raise
