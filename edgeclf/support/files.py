"""Reading of a user's file, plain or gzipped, within the size limit."""

from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.limits import check_unpacked_size

_CHUNK_BYTES = 2**20


def unreadable(path: Path | str, encoding: str | None, error: Exception) -> EdgeclfError:
    """Return the error to raise for a file that could not be opened or decoded."""
    if isinstance(error, UnicodeError):
        return EdgeclfError(f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.")
    if isinstance(error, LookupError):
        return EdgeclfError(f"Cannot read {path}: {error}. Pass an --encoding such as utf-8 or cp1252.")
    return EdgeclfError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def read_bytes(path: Path) -> bytes:
    """Return the file's content, decompressed if its name ends in .gz."""
    import gzip  # imported late, so that `predict` starts fast
    import zlib

    try:
        check_unpacked_size(path, path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            chunks: list[bytes] = []
            while chunk := file.read(_CHUNK_BYTES):
                check_unpacked_size(path, len(chunks) * _CHUNK_BYTES + len(chunk))
                chunks.append(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, None, error) from None
    return b"".join(chunks)


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(path, read_bytes(path), encoding)


def decode(path: Path, content: bytes, encoding: str | None) -> str:
    """Return the content of the file `path` as text, without a byte order mark."""
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise unreadable(path, encoding, error) from None
