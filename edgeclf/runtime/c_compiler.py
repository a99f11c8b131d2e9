"""Compiles the generated C to a shared library, and caches the library by its content."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from ctypes import CDLL
from importlib.util import find_spec
from pathlib import Path

from edgeclf.runtime.c_source import CSource
from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.errors import EdgeclfError, install_line, shortened

NO_COMPILER = f"No C compiler is installed. Install gcc or clang, set CC, or run: {install_line('c')}"
_SUFFIX = ".dll" if sys.platform == "win32" else ".so"


def zig_compiler() -> list[str] | None:
    """Return the command of the C compiler in the ziglang package, if that is installed."""
    return [sys.executable, "-I", "-m", "ziglang", "cc", "-g0"] if find_spec("ziglang") else None


def find_compiler() -> list[str] | None:
    """Return the command that compiles for this CPU: from $CC, or else cc, or else the ziglang package."""
    chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    if not (command := chosen or (["cc"] if shutil.which("cc") else zig_compiler())):
        return None
    if any(each.startswith(("-march=", "-mcpu=")) for each in command):
        return command
    is_x86 = platform.machine().lower() in ("x86_64", "amd64", "i686")
    return [*command, "-march=native" if is_x86 else "-mcpu=native"]


def _run(compiler: Sequence[str], folder: Path, *arguments: str) -> None:
    try:
        done = subprocess.run(
            [*compiler, *arguments], cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise EdgeclfError(f"Cannot run the C compiler {compiler[0]}: {error.strerror}. Check CC.") from None
    if done.returncode:
        lines = done.stderr.splitlines() or [f"it exited with status {done.returncode}"]
        cause = shortened(next((line for line in lines if "error" in line), lines[-1]), 200)
        raise EdgeclfError(f"`{shlex.join(compiler)}` cannot compile the model: {cause}")


def build(content: bytes, folder: Path, compiler: Sequence[str] | None = None) -> tuple[Path, Path]:
    """Compile the C in `folder`, by default for this CPU. Return the object file and the shared library."""
    if not (compiler := compiler or find_compiler()):
        raise EdgeclfError(NO_COMPILER)
    if os.sep in compiler[0]:  # it runs in another folder
        compiler = [str(Path(compiler[0]).absolute()), *compiler[1:]]
    files = CSource.split(content)
    (folder / f"{files.name}.h").write_bytes(files.header)
    (folder / f"{files.name}.c").write_bytes(files.source)
    _run(compiler, folder, "-O3", "-fPIC", "-c", f"{files.name}.c", "-o", "model.o")
    _run(compiler, folder, "-shared", "model.o", "-o", f"model{_SUFFIX}", "-lm")
    return folder / "model.o", folder / f"model{_SUFFIX}"


def _cpu_features() -> str:
    """Describe the CPU. A home folder can move to another board, where a native build would crash."""
    with suppress(OSError):
        return str(re.findall(r"(?m)^(?:flags|Features|CPU part).*", Path("/proc/cpuinfo").read_text())[:2])
    return platform.processor()


def private_cache(name: str) -> Path:
    """Create and return a folder in the cache that only this user can use."""
    folder = cache_folder() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cached_library(content: bytes, compiler: Sequence[str] | None = None) -> Path:
    """Return the shared library for the C, and compile it only if the cache lacks it."""
    settings = repr((compiler or os.environ.get("CC"), platform.machine(), sys.maxsize, _cpu_features()))
    library = private_cache("c") / (hashlib.sha256(settings.encode() + content).hexdigest() + _SUFFIX)
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            built = build(content, Path(folder), compiler)[1]
            with built.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave half a library in the cache
            built.replace(library)
    return library


def load_uncached(content: bytes) -> tuple[CDLL, int]:
    """Compile and load the C, and leave no file behind. Also return the size of its object file."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        object_file, library = build(content, Path(folder))
        return CDLL(str(library)), object_file.stat().st_size


def load_library(content: bytes) -> CDLL:
    """Load the C from the cache. A service without a writable home folder compiles it at every start."""
    try:
        return CDLL(str(cached_library(content)))
    except (OSError, RuntimeError):  # Path.home raises RuntimeError for a user without one
        return load_uncached(content)[0]
