"""The compressed forms of a joblib file, which are recognized by their first bytes as joblib does."""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, reported_as
from edgeclf.support.limits import MAX_FILE_BYTES, check_unpacked_size

_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    rb"x[\x01^\x9c\xda]|\x1f\x8b": lambda: zlib.decompressobj(_ZLIB_OR_GZIP),
    rb"BZh[1-9]1AY&SY": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\]\x00": lzma.LZMADecompressor,
}
_LZ4 = b"\x04\x22\x4d\x18"


def is_compressed(start: bytes) -> bool:
    return start.startswith(_LZ4) or any(re.match(signature, start) for signature in _DECOMPRESSORS)


def decompressed(path: Path, content: bytes) -> bytes:
    """Return the content of the file `path` unpacked, or unchanged if it is not compressed."""
    if content.startswith(_LZ4):
        raise EdgeclfError(f"{path} is compressed with LZ4. Save it with joblib.dump(..., compress=3).")
    for signature, create in _DECOMPRESSORS.items():
        if re.match(signature, content):
            with reported_as(f"{path} is a damaged compressed file", COPY_AGAIN):
                decompressor = create()
                unpacked: bytes = decompressor.decompress(content, MAX_FILE_BYTES + 1)
                check_unpacked_size(path, len(unpacked))
                if not decompressor.eof:
                    raise EOFError("it ends too early")
                return unpacked
    return content
