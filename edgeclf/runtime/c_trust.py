"""Remembers which C this user's exports wrote. Compiling and running any other C runs a stranger's code."""

from contextlib import suppress

from edgeclf.runtime.c_compiler import private_cache
from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.manifest import checksum

UNTRUSTED = (
    "It is code, and you did not export it on this machine. If you trust the bundle, pass --trust-code."
)
_FOLDER = "exported"


def remember_as_exported(content: bytes) -> None:
    with suppress(OSError, RuntimeError):  # without a cache, the user has to pass --trust-code
        (private_cache(_FOLDER) / checksum(content)).touch()


def was_exported_here(content: bytes) -> bool:
    with suppress(OSError, RuntimeError):
        return (cache_folder() / _FOLDER / checksum(content)).exists()
    return False
