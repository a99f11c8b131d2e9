"""The bytes or the text of a user's file, plain or gzipped."""

import gzip
import zlib
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.limits import check_unpacked_size

_PIECE = 2**20


def unreadable(path: Path | str, encoding: str | None, error: Exception) -> EdgeclfError:
    if isinstance(error, UnicodeError):
        return EdgeclfError(f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.")
    return EdgeclfError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def read_bytes(path: Path) -> bytes:
    try:
        check_unpacked_size(path, path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            pieces: list[bytes] = []
            while piece := file.read(_PIECE):
                check_unpacked_size(path, len(pieces) * _PIECE + len(piece))
                pieces.append(piece)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, None, error) from None
    return b"".join(pieces)


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(path, read_bytes(path), encoding)


def decode(path: Path, content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise unreadable(path, encoding, error) from None
