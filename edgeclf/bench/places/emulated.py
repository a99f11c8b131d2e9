"""A board's CPU under QEMU, with the real aarch64 runtimes. It gives scores and counts, but no times."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import edgeclf
from edgeclf.bench.places import WORKER, Place
from edgeclf.bench.places.arm_system import (
    QEMU,
    arm_system,
    counting_plugin,
    guest_python,
    qemu_option,
    what_is_missing,
)
from edgeclf.bench.places.local import local_agent
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.processes import module_command
from edgeclf.support.profiles import Profile
from edgeclf.support.progress import Progress

_CORES = 4


def _board_files(profile: Profile) -> dict[str, str]:
    """The runtimes choose their kernels by these, and crash on an x86 machine's."""
    core = (
        f"Features\t: {profile.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: 0x0\nCPU part\t: {profile.cpu_part:#05x}\nCPU revision\t: 3\n\n"
    )
    return {
        "proc/cpuinfo": "".join(f"processor\t: {number}\n{core}" for number in range(_CORES)),
        **{
            f"sys/devices/system/cpu/{name}": f"0-{_CORES - 1}\n"
            for name in ("possible", "present", "online")
        },
    }


@contextmanager
def emulated_place(profile: Profile, progress: Progress) -> Iterator[Place]:
    if missing := what_is_missing():
        raise EdgeclfError(missing)
    system = arm_system(progress)
    plugin = counting_plugin(system)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)  # QEMU looks for each of the guest's files here first
        for name, content in _board_files(profile).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        for name in ("lib", "usr"):
            (root / name).symlink_to(system / name)
        (root / "edgeclf").symlink_to(Path(edgeclf.__file__).parent)  # without the x86 packages beside it
        qemu = [QEMU, "-cpu", profile.core, "-L", temporary, "-plugin", qemu_option(plugin)]
        python = [*qemu, str(guest_python(system)), "-S"]
        environment = {
            "PYTHONHOME": str(system / "usr"),
            "PYTHONPATH": "",
            "PYTHONHASHSEED": "0",
            "PYTHONPYCACHEPREFIX": "",
            "OPENBLAS_NUM_THREADS": "1",
        }
        facts = {
            "model": f"{profile.title} ({profile.core} under QEMU)",
            "os": "Linux",
            "architecture": "aarch64",
        }
        command = module_command(WORKER, python, [temporary, str(system / "site")])
        yield Place(profile.name, "emulated", local_agent(), facts, command, environment, profile=profile)
