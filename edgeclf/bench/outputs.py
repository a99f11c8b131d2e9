"""The files of --json and --html. Each replaces only an earlier output of the same kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.safe_writes import write_file


@dataclass(frozen=True)
class Kind:
    flag: str
    description: str
    start: bytes  # a pattern for how every version's file of this kind starts


JSON = Kind("--json", "a JSON report", rb'\{\s*"schema_version": \d+,\s*"device": "')
PAGE = Kind("--html", "a page", rb"(?s)<!doctype html>.*?<title>edgeclf bench</title>")
_START_BYTES = 1000


def _is_stream(file: Path) -> bool:
    """Return whether `file` is a pipe, a terminal or /dev/stdout, which have nothing to lose or replace."""
    return (
        file.is_fifo() or file.is_char_device() or file.absolute().parent in (Path("/dev"), Path("/dev/fd"))
    )


def _check(kind: Kind, file: Path) -> None:
    try:
        if file.is_dir() or not file.parent.is_dir():
            raise EdgeclfError(f"Cannot write {file}: {kind.flag} takes a file in a folder that exists.")
        if not file.exists() or (_is_stream(file) and not file.is_block_device()):
            return
        with file.open("rb") as earlier:
            start = earlier.read(_START_BYTES)
    except OSError as error:
        raise EdgeclfError(f"Cannot write {file}: {error.strerror}.") from None
    if start and not re.match(kind.start, start):
        raise EdgeclfError(
            f"{kind.flag} would overwrite {file}, which is not {kind.description} from bench. "
            "Choose another name, or delete that file."
        )


def check_outputs(files: Mapping[Kind, Path]) -> None:
    """Refuse before the measuring what could not be written after it."""
    for kind, file in files.items():
        _check(kind, file)
    if len({file.resolve() for file in files.values()}) < len(files) and not _is_stream(files[JSON]):
        raise EdgeclfError(f"--json and --html both name {files[JSON]}. Give each a file of its own.")


def write_output(kind: Kind, file: Path, text: str) -> None:
    _check(kind, file)
    content = text.encode("utf-8", "backslashreplace")
    try:
        if _is_stream(file):
            with file.open("ab") as stream:
                stream.write(content)
        else:
            write_file(file, content)
    except OSError as error:
        raise EdgeclfError(f"Cannot write {file}: {error.strerror}.") from None
