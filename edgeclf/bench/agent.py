"""The agent runs on the measured machine. It describes the machine, caches files and manages the workers.

For a remote board, this file is sent through ssh, and it answers each JSON line on stdin with one on stdout.
It may therefore import only the standard library, `cache` and `safe_writes`, which are sent with it. It must
run on Python 3.7, so that bench can report that a board's Python is too old.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import importlib.util
import json
import os
import platform
import queue
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import venv
import zipfile
from pathlib import Path
from typing import IO, Any

from edgeclf.runtime.cache import cache_folder
from edgeclf.support.safe_writes import new_folder, write_file

GREETING = "edgeclf agent"
_PLATFORM = "/sys/devices/platform"


def _read(path: str) -> str:
    """Return the text of a system file, or an empty string if it cannot be read."""
    try:
        return Path(path).read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _field(text: str, pattern: str) -> str:
    """Return the first group that `pattern` matches in `text`, or an empty string."""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def _checksum(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def unpack_wheel(wheel: Path, folder: Path) -> None:
    """Install a wheel by unzipping it. That is enough because the runtimes' wheels hold only packages."""
    with zipfile.ZipFile(wheel) as file:
        file.extractall(folder)


class Agent:
    """The operations that bench calls by name. Their arguments and results must be valid JSON."""

    def __init__(self) -> None:
        self._children: list[tuple[subprocess.Popen[bytes], IO[bytes]]] = []

    def facts(self) -> dict[str, Any]:
        """Return the machine's model, system, architecture and Python version."""
        processor = _field(_read("/proc/cpuinfo"), r"^(?:model name|Model)\s*: (.+)")
        architecture = platform.machine()
        if architecture in ("aarch64", "armv8l") and struct.calcsize("P") == 4:
            architecture = "armv7l"  # 32-bit Pi OS runs on a 64-bit kernel
        return {
            "model": _read("/proc/device-tree/model") or processor or platform.processor(),
            "os": _field(_read("/etc/os-release"), r'^PRETTY_NAME="?([^"\n]+)') or platform.system(),
            "architecture": architecture,
            "python": list(sys.version_info[:2]),
            "glibc": platform.libc_ver()[1],
            "has_numpy": importlib.util.find_spec("numpy") is not None,
            "cache": str(cache_folder()),
        }

    def state(self) -> dict[str, Any]:
        """Return the CPU governor, temperature and throttle flags, with None for any that is unknown."""
        # The firmware's node is soc/soc:firmware, but has the bus address in its name on a recent Pi 5.
        nodes = (
            node for depth in ("", "*/") for node in Path(_PLATFORM).glob(f"{depth}*firmware/get_throttled")
        )
        flags = _field(_read(str(next(nodes, ""))), r"^(?:0x)?([0-9a-fA-F]+)$")
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5)
            flags = _field(answer.stdout, r"^throttled=0x([0-9a-fA-F]+)") or flags
        millidegrees = _read("/sys/class/thermal/thermal_zone0/temp")
        return {
            "governor": _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") or None,
            "temperature_c": int(millidegrees) / 1000 if millidegrees.isdigit() else None,
            "throttle_flags": int(flags, 16) if flags else None,
        }

    def stale(self, checksums: dict[str, str]) -> list[str]:
        """Return the names of the files that are missing from the cache or have another checksum."""
        return [name for name, expected in checksums.items() if _checksum(cache_folder() / name) != expected]

    def put(self, name: str, content: str) -> None:
        """Write base64 content atomically to a file in the cache, which only its owner can read."""
        file = cache_folder() / name
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_file(file, base64.b64decode(content))

    def has_environment(self, name: str) -> bool:
        return (cache_folder() / name / "bin" / "python").exists()

    def make_environment(self, name: str, wheels: list[str], system_packages: bool) -> None:
        """Create a virtual environment in the cache, install the cached wheels, and delete them."""
        cache = cache_folder()
        shutil.rmtree(cache / name, ignore_errors=True)  # an old environment whose Python is missing
        with new_folder(cache / name) as folder:
            venv.create(folder, system_site_packages=system_packages, symlinks=True)
            for wheel in wheels:
                unpack_wheel(cache / wheel, next(folder.glob("lib/python*/site-packages")))
        for wheel in wheels:
            (cache / wheel).unlink()

    def start(self, command: list[str], environment: dict[str, str]) -> int:
        """Start a worker process, and return the number by which `ask` and `stop` refer to it."""
        log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe, variables = subprocess.PIPE, {**os.environ, **environment}
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=variables)
        self._children.append((process, log))
        return len(self._children) - 1

    def ask(self, child: int, request: Any) -> Any:
        """Send a request to a worker, and return its answer, or an error if the worker has exited."""
        process, log = self._children[child]
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        if line:
            return json.loads(line)
        log.seek(0)
        last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return {"error": f"The measuring process exited with status {process.wait()}: {last_line}"}

    def stop(self, child: int) -> None:
        process, log = self._children[child]
        process.kill()
        process.communicate()
        log.close()

    def kill_all(self) -> None:
        for process, _ in self._children:
            process.kill()


def _serve() -> None:
    agent = Agent()
    requests: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        # This runs on a thread, so that a lost connection is noticed even while a worker hangs.
        for line in sys.stdin.buffer:
            requests.put(line)
        agent.kill_all()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    print("\n" + GREETING, flush=True)
    while True:
        method, arguments = json.loads(requests.get())
        try:
            answer = {"result": getattr(agent, method)(**arguments)}
        except OSError as error:
            answer = {"error": f"{error.strerror} ({error.filename or cache_folder()})"}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
