"""Emulates a board's CPU under QEMU, with the real aarch64 runtimes.

This gives the board's scores and, if QEMU loads plugins, its instruction counts, but no measured latency.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import edgeclf
from edgeclf.bench.places import WORKER, Place, arm_system
from edgeclf.bench.places.local import local_agent
from edgeclf.bench.places.wheels import last_line
from edgeclf.runtime.c_compiler import cached_library, zig_compiler
from edgeclf.runtime.errors import EdgeclfError, install_line
from edgeclf.support.processes import module_command
from edgeclf.support.profiles import Profile
from edgeclf.support.progress import Progress

_ARM = 0x41  # the implementer in a core's identification register
# Bit 20 of the auxiliary vector's entry 16 is HWCAP_ASIMDDP.
_HAS_DOT_PRODUCT = "import ctypes; print(bool(ctypes.CDLL(None).getauxval(16) >> 20 & 1))"
_CROSS_GCC = "aarch64-linux-gnu-gcc"


def _board_files(profile: Profile) -> dict[str, str]:
    """Return the content of the board's CPU description files, by path.

    The runtimes choose their kernels from these files, and crash if they read those of an x86 host. QEMU 10
    writes /proc/cpuinfo itself, with the host's number of cores, so the others follow that.
    """
    cores = os.cpu_count() or 1
    core = (
        f"Features\t: {profile.features}\nCPU implementer\t: {_ARM:#x}\nCPU architecture: 8\n"
        f"CPU variant\t: 0x0\nCPU part\t: {profile.cpu_part:#05x}\nCPU revision\t: 3\n\n"
    )
    files = {"proc/cpuinfo": "".join(f"processor\t: {number}\n{core}" for number in range(cores))}
    for name in ("possible", "present", "online"):
        files[f"sys/devices/system/cpu/{name}"] = f"0-{cores - 1}\n"
    return files


def _cpu_option(profile: Profile) -> str:
    """Return the core with the profile's part number, from which a later QEMU writes /proc/cpuinfo."""
    return f"{profile.core},midr={_ARM << 24 | 0xF << 16 | profile.cpu_part << 4 | 3:#x}"


def _check_features(profile: Profile, python: list[str], environment: dict[str, str]) -> None:
    """Raise an error if the core does not run, or differs from the profile in its dot product instruction."""
    result = subprocess.run(
        [*python, "-c", _HAS_DOT_PRODUCT], capture_output=True, text=True, env=os.environ | environment
    )
    if result.returncode:
        raise EdgeclfError(f"QEMU cannot emulate the core {profile.core}: {last_line(result.stderr)}")
    if (has_it := result.stdout.strip() == "True") != ("asimddp" in profile.features.split()):
        raise EdgeclfError(
            f"The core {profile.core} {'has' if has_it else 'lacks'} asimddp, but the features of "
            f"{profile.name} say otherwise. The runtimes follow the core, so change one of the two."
        )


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
    qemu = arm_system.require_emulator()
    system = arm_system.install(progress)
    guest, no_counts = arm_system.guest_python(system), qemu.why_no_counts
    plugin = [] if no_counts else qemu.counting_options(["-L", system, guest, "-V"])
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)  # QEMU looks for each of the guest's files here first
        for name, content in _board_files(profile).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        for name in ("lib", "usr"):
            (root / name).symlink_to(system / name)
        # Link only edgeclf, so that the guest cannot import the x86 packages installed next to it.
        (root / "edgeclf").symlink_to(Path(edgeclf.__file__).parent)
        python = [qemu.program, "-cpu", _cpu_option(profile), "-L", temporary, *plugin, str(guest), "-S"]
        environment = {
            "PYTHONHOME": str(system / "usr"),
            "PYTHONPATH": "",
            "PYTHONHASHSEED": "0",
            "PYTHONPYCACHEPREFIX": "",
            "OPENBLAS_NUM_THREADS": "1",
        }
        _check_features(profile, python, environment)
        model = f"{profile.title} ({profile.core} under QEMU)"
        facts = {"model": model, "os": "Linux", "architecture": "aarch64"}
        command = module_command(WORKER, python, [temporary, str(system / "site")])
        place = Place(profile.name, "emulated", local_agent(), facts, command, environment, profile=profile)
        place = replace(place, measures_speed=not no_counts, notes=(no_counts,) if no_counts else ())
        yield replace(place, cross_compile=partial(_cross_compile, core=profile.core))
