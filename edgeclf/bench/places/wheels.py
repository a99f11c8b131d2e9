"""Downloads the runtimes' wheels for another machine, with this machine's pip and its settings."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.safe_writes import new_folder

_OLDEST_GLIBC = 17
_TIMEOUT_SECONDS = 900
# Arguments for pip, which are tried in order until one list succeeds.
_FOR_64_BITS = [["ai-edge-litert", "onnxruntime"], ["ai-edge-litert"], ["onnxruntime"]]
_FOR_32_BITS = [["--no-deps", "tflite-runtime==2.14.0"]]  # NumPy must come from the system


def last_line(output: str) -> str:
    """Return the last line of a program's output, shortened for an error message."""
    return output.strip().rpartition("\n")[2].strip()[:300]


def fetch_wheels(architecture: str, python: Sequence[int], glibc: str) -> list[Path]:
    """Return the wheels of both runtimes, or of the only one available. They are cached for later runs."""
    version = ".".join(map(str, python))
    folder = cache_folder() / "wheels" / f"{architecture}-python{version}-glibc{glibc}"
    if not folder.is_dir():
        minors = range(_OLDEST_GLIBC, int(glibc.split(".")[1]) + 1)
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in minors)]
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest=."]
        command += [f"--python-version={version}", *(f"--platform={tag}_{architecture}" for tag in tags)]
        with new_folder(folder) as staging:
            for wanted in _FOR_32_BITS if architecture == "armv7l" else _FOR_64_BITS:
                result = subprocess.run(
                    [*command, *wanted], capture_output=True, text=True, cwd=staging, timeout=_TIMEOUT_SECONDS
                )
                if not result.returncode:
                    break
            else:
                cause = last_line(result.stderr)
                raise EdgeclfError(f"pip cannot fetch {architecture} runtimes for Python {version}: {cause}")
    return sorted(folder.glob("*.whl"))
