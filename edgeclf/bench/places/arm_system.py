"""Sets up the emulator's files in the user's cache: arm64 Python, the runtimes and a QEMU plugin."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from edgeclf.bench.agent import unpack_wheel
from edgeclf.bench.places.wheels import fetch_wheels, last_line
from edgeclf.metrics.timing import COUNTER_OFFSET
from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import checksum
from edgeclf.support.progress import Detail, Progress
from edgeclf.support.safe_writes import new_file, new_folder

QEMU = "qemu-aarch64"

_PACKAGES = ("python3-minimal", "libpython3-stdlib", "libstdc++6")
_PROGRAMS = {QEMU: "qemu-user", "cc": "gcc", "apt-get": "apt", "dpkg-deb": "dpkg"}
_PLUGIN_VERSIONS = range(1, 12)  # QEMU loads a plugin only if it supports the declared API version
_STEPS = 4
_OTHER_WAY = "Or measure a real board with --host USER@BOARD."


def system_folder() -> Path:
    return cache_folder() / "arm64"


def what_is_missing() -> str | None:
    """Return a message that says what this machine lacks to emulate a board, or None if it is ready."""
    if sys.platform != "linux":
        return "Emulating a board needs Linux. Measure a real one with --host USER@BOARD."
    needed = list(_PROGRAMS)[: 2 if system_folder().is_dir() else None]  # apt is needed only for the setup
    missing = [program for program in needed if not shutil.which(program)]
    if "apt-get" in missing:
        return f"Emulating a board needs a system with apt, to fetch Debian's arm64 packages. {_OTHER_WAY}"
    if missing:
        packages = " ".join(_PROGRAMS[each] for each in missing)
        return f"To emulate a board, run: sudo apt install {packages}\n{_OTHER_WAY}"
    return None


def _run(*command: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})


def _download_packages(folder: Path, progress: Progress) -> list[Path]:
    """Download the arm64 packages into `folder`, and return their files.

    apt uses this machine's sources and signing keys, but keeps its state in `folder`, so it needs no root.
    """
    for name in ("lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    # Disable the system's apt hooks, which would clean up the system's own folders.
    config = folder / "apt.conf"
    config.write_text("#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "-qq", "-c", str(config), *(f"-o{key}={value}" for key, value in settings.items())]
    progress(Detail("Downloading package lists", 0 / _STEPS))
    _run(*apt, "update")  # it does no harm if a source without arm64 packages fails
    progress(Detail("Downloading Python for arm64", 1 / _STEPS))
    result = _run(*apt, "install", "--download-only", "--no-install-recommends", *_PACKAGES)
    if result.returncode:
        raise EdgeclfError(
            f"apt cannot fetch Python for arm64: {last_line(result.stderr)}\n"
            f"It needs the network and a source of arm64 packages (on Ubuntu, add ports). {_OTHER_WAY}"
        )
    return sorted(folder.glob("archives/*.deb"))


def guest_python(system: Path) -> Path:
    """Return the arm64 Python interpreter that QEMU runs."""
    return (system / "usr/bin/python3").resolve()


def install(progress: Progress) -> Path:
    """Return the folder with the arm64 system, and download it on first use."""
    folder = system_folder()
    if folder.is_dir():
        return folder
    progress("Setting up the emulator, which is needed only once")
    with new_folder(folder) as new, tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        packages = _download_packages(Path(downloads), progress)
        for package in packages:
            if (result := _run("dpkg-deb", "--extract", package, new)).returncode:
                raise EdgeclfError(f"Cannot unpack {package.name}: {last_line(result.stderr)}")
        if not (new / "lib").exists():
            (new / "lib").symlink_to("usr/lib")
        progress(Detail("Downloading LiteRT and onnxruntime", 2 / _STEPS))
        python = list(map(int, re.findall(r"\d+", guest_python(new).name)))
        glibc = next(found[1] for each in packages if (found := re.match(r"libc6_(\d+\.\d+)", each.name)))
        wheels = fetch_wheels("aarch64", python, glibc)
        progress(Detail("Unpacking", 3 / _STEPS))
        for wheel in wheels:
            unpack_wheel(wheel, new / "site")
    return folder


def counting_plugin(system: Path) -> Path:
    """Return the QEMU plugin that counts instructions, and compile it on first use."""
    source, version = Path(__file__).with_name("count_instructions.c"), _run(QEMU, "--version").stdout
    plugin = cache_folder() / f"counter-{checksum(source.read_bytes() + version.encode())[:16]}.so"
    if plugin.exists():
        return plugin
    with new_file(plugin) as new:
        for api in _PLUGIN_VERSIONS:
            constants = [f"-DAPI_VERSION={api}", f"-DCOUNTER_OFFSET={COUNTER_OFFSET}"]
            if (result := _run("cc", "-O2", "-shared", "-fPIC", *constants, source, "-o", new)).returncode:
                break
            result = _run(QEMU, "-plugin", qemu_option(new), "-L", system, guest_python(system), "-V")
            if not result.returncode:
                return plugin
        raise EdgeclfError(
            f"This QEMU cannot count instructions: {last_line(result.stderr)}\n"
            f"It needs a build with plugins, such as Debian's qemu-user, and a C compiler. {_OTHER_WAY}"
        )


def qemu_option(path: Path) -> str:
    """Return `path` as a value for QEMU's -plugin option, in which commas must be doubled."""
    return "file=" + str(path).replace(",", ",,")
