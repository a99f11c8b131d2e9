"""Writes the files for --json and --html. Each may replace only an earlier output of the same kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.safe_writes import write_file


@dataclass(frozen=True)
class OutputKind:
    """One kind of output file, and how to recognize an existing file of that kind."""

    flag: str
    description: str
    start: bytes  # a regular expression for the start of such a file, from any version


JSON = OutputKind("--json", "a JSON report", rb'\{\s*"schema_version": \d+,\s*"device": "')
PAGE = OutputKind("--html", "a page", rb"(?s)<!doctype html>.*?<title>edgeclf bench</title>")
_START_BYTES = 1000


def _is_stream(file: Path) -> bool:
    """Return whether `file` is a pipe, a terminal or /dev/stdout, which has no content to overwrite."""
    in_dev = file.absolute().parent in (Path("/dev"), Path("/dev/fd"))
    return file.is_fifo() or file.is_char_device() or in_dev


def _check(kind: OutputKind, file: Path) -> None:
    try:
        if file.is_dir() or not file.parent.is_dir():
            raise EdgeclfError(f"Cannot write {file}: {kind.flag} must name a file in an existing folder.")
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


def check_outputs(files: Mapping[OutputKind, Path]) -> None:
    """Raise if an output file could not be written. Call this before the measuring starts."""
    for kind, file in files.items():
        _check(kind, file)
    if len({file.resolve() for file in files.values()}) < len(files) and not _is_stream(files[JSON]):
        raise EdgeclfError(f"--json and --html both name {files[JSON]}. Give each a file of its own.")


def write_output(kind: OutputKind, file: Path, text: str) -> None:
    """Write an output file atomically, or append to it if it is a stream."""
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
