"""The runtimes for another machine's Python, fetched here with pip and its settings."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edgeclf.bench.agent import cache_folder
from edgeclf.runtime.errors import EdgeclfError

_OLDEST_GLIBC = 17
_SECONDS = 900


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()[:300]


def fetch_wheels(architecture: str, python: Sequence[int], glibc: str) -> list[Path]:
    """They are kept, so that only the first run needs the network."""
    version = ".".join(map(str, python))
    folder = cache_folder() / "wheels" / f"{architecture}-python{version}-glibc{glibc}"
    if not folder.is_dir():
        minors = range(_OLDEST_GLIBC, int(glibc.split(".")[1]) + 1)
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in minors)]
        # For 32-bit ARM there is one runtime, and NumPy must come from the system.
        wanted = (
            ["--no-deps", "tflite-runtime==2.14.0"]
            if architecture == "armv7l"
            else ["ai-edge-litert", "onnxruntime"]
        )
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
            command += [f"--platform={tag}_{architecture}" for tag in tags]
            command += ["--python-version", version, "--dest", f"{staging}/new", *wanted]
            result = subprocess.run(command, capture_output=True, text=True, cwd=staging, timeout=_SECONDS)
            if result.returncode:
                raise EdgeclfError(
                    f"pip cannot fetch the runtimes for {architecture} and Python {version}: "
                    f"{last_line(result.stderr)}"
                )
            with suppress(OSError):  # another host's thread was quicker
                Path(staging, "new").rename(folder)
    return sorted(folder.glob("*.whl"))
