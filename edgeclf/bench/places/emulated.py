"""Emulates a board's CPU under QEMU, with the real aarch64 runtimes.

This gives the board's scores and instruction counts, but no measured latency.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import edgeclf
from edgeclf.bench.places import WORKER, Place, arm_system
from edgeclf.bench.places.local import local_agent
from edgeclf.runtime.c_compiler import cached_library, zig_compiler
from edgeclf.runtime.errors import EdgeclfError, install_line
from edgeclf.support.processes import module_command
from edgeclf.support.profiles import Profile
from edgeclf.support.progress import Progress

_CORES = 4
_CROSS_GCC = "aarch64-linux-gnu-gcc"


def _board_files(profile: Profile) -> dict[str, str]:
    """Return the content of the board's CPU description files, by path.

    The runtimes choose their kernels from these files, and crash if they read those of an x86 host.
    """
    core = (
        f"Features\t: {profile.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: 0x0\nCPU part\t: {profile.cpu_part:#05x}\nCPU revision\t: 3\n\n"
    )
    files = {"proc/cpuinfo": "".join(f"processor\t: {number}\n{core}" for number in range(_CORES))}
    for name in ("possible", "present", "online"):
        files[f"sys/devices/system/cpu/{name}"] = f"0-{_CORES - 1}\n"
    return files


def _cross_compile(content: bytes, core: str) -> Path:
    """Return a shared library of the C for an arm64 core."""
    if shutil.which(_CROSS_GCC):
        return cached_library(content, [_CROSS_GCC, f"-mcpu={core}"])
    if zig := zig_compiler():
        return cached_library(
            content, [*zig, "-target", "aarch64-linux-gnu", f"-mcpu={core.replace('-', '_')}"]
        )
    raise EdgeclfError(
        f"No C compiler for arm64 is installed. Install {_CROSS_GCC}, or run: {install_line('c')}"
    )


@contextmanager
def emulated_place(profile: Profile, progress: Progress) -> Iterator[Place]:
    """Yield a place whose workers run under QEMU as the board in `profile`."""
    if missing := arm_system.what_is_missing():
        raise EdgeclfError(missing)
    system = arm_system.install(progress)
    plugin = arm_system.qemu_option(arm_system.counting_plugin(system))
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)  # QEMU looks for each of the guest's files here first
        for name, content in _board_files(profile).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        for name in ("lib", "usr"):
            (root / name).symlink_to(system / name)
        # Link only edgeclf, so that the guest cannot import the x86 packages installed next to it.
        (root / "edgeclf").symlink_to(Path(edgeclf.__file__).parent)
        qemu = [arm_system.QEMU, "-cpu", profile.core, "-L", temporary, "-plugin", plugin]
        python = [*qemu, str(arm_system.guest_python(system)), "-S"]
        environment = {
            "PYTHONHOME": str(system / "usr"),
            "PYTHONPATH": "",
            "PYTHONHASHSEED": "0",
            "PYTHONPYCACHEPREFIX": "",
            "OPENBLAS_NUM_THREADS": "1",
        }
        model = f"{profile.title} ({profile.core} under QEMU)"
        facts = {"model": model, "os": "Linux", "architecture": "aarch64"}
        command = module_command(WORKER, python, [temporary, str(system / "site")])
        place = Place(profile.name, "emulated", local_agent(), facts, command, environment, profile=profile)
        yield replace(place, cross_compile=partial(_cross_compile, core=profile.core))
