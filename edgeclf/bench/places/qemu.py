"""Finds QEMU's user-mode emulator for arm64, and builds the plugin that counts its instructions."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from edgeclf.bench.places.wheels import last_line
from edgeclf.metrics.timing import COUNTER_OFFSET
from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import checksum
from edgeclf.support.safe_writes import new_file

_CONDA_PACKAGE = "qemu-execve-aarch64"
_NAMES = ("qemu-aarch64", _CONDA_PACKAGE, "qemu-aarch64-static")
_PLUGIN_VERSIONS = range(1, 12)  # QEMU loads a plugin only if it supports the declared API version


def run(*command: str | Path) -> "subprocess.CompletedProcess[str]":
    """Run a program with its messages in English, and return what it printed."""
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})


def _own_prefix() -> Path:
    """Return the folder for a QEMU that is installed only for edgeclf, and so need not be on the PATH."""
    return cache_folder() / "qemu"


@dataclass(frozen=True)
class Qemu:
    """An installed emulator. Those of Debian 13 and Ubuntu 24.04 are static builds, which load no plugins."""

    program: str
    loads_plugins: bool

    @property
    def why_no_counts(self) -> str | None:
        """What to install to get instruction counts, or None if this machine can give them."""
        if not self.loads_plugins:
            install = f"conda create -y -p {shlex.quote(str(_own_prefix()))} -c conda-forge {_CONDA_PACKAGE}"
            return (
                f"{self.program} loads no plugins, so it gives a board's scores but no instruction counts. "
                f"For those, install a build that does, with conda or micromamba: {install}"
            )
        if not shutil.which("cc"):
            return "Counting instructions needs a C compiler for QEMU's plugin. Run: sudo apt install gcc"
        return None

    def counting_options(self, guest: list[str | Path]) -> list[str]:
        """Return the options that load the counting plugin. It is compiled once, and tried on `guest`."""
        source, version = (
            Path(__file__).with_name("count_instructions.c"),
            run(self.program, "-version").stdout,
        )
        plugin = cache_folder() / f"counter-{checksum(source.read_bytes() + version.encode())[:16]}.so"
        if plugin.exists():
            return _plugin_options(plugin)
        with new_file(plugin) as new:
            for api in _PLUGIN_VERSIONS:
                constants = [f"-DAPI_VERSION={api}", f"-DCOUNTER_OFFSET={COUNTER_OFFSET}"]
                if (result := run("cc", "-O2", "-shared", "-fPIC", *constants, source, "-o", new)).returncode:
                    break
                if not (result := run(self.program, *_plugin_options(new), *guest)).returncode:
                    return _plugin_options(plugin)
            raise EdgeclfError(
                f"The plugin that counts instructions does not work with {self.program}: "
                f"{last_line(result.stderr) or f'exit status {result.returncode}'}"
            )


def _plugin_options(path: Path) -> list[str]:
    return ["-plugin", "file=" + str(path).replace(",", ",,")]


def find_qemu() -> Qemu | None:
    """Return the first emulator that loads plugins, or else the first of any kind."""
    folders = [*os.get_exec_path(), str(_own_prefix() / "bin")]
    programs = filter(
        None, (shutil.which(name, path=folder) for folder in folders if folder for name in _NAMES)
    )
    found = [Qemu(program, "-plugin" in run(program, "-h").stdout) for program in programs]
    return max(found, key=lambda each: each.loads_plugins, default=None)
