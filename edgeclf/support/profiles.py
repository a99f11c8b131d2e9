"""Board profiles, from the package, the user's configuration folder, or a named .toml file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.settings import read_toml

DEFAULT_BOARD = "pi4"  # what "pi" means when no real board is available

_PACKAGE = Path(__file__).parents[1]
# The wheel holds a copy of the checkout's devices folder.
_SHIPPED = _PACKAGE / "devices" if (_PACKAGE / "devices").is_dir() else _PACKAGE.parent / "devices"


@dataclass(frozen=True)
class Profile:
    """The CPU of a board, as needed to emulate it and to estimate its latency."""

    name: str
    title: str
    model: str  # a pattern for the name that such a board reports
    core: str  # QEMU's name for the CPU
    clock_ghz: float
    instructions_per_cycle: tuple[float, float]
    # These two are copied from /proc/cpuinfo. The runtimes choose their kernels by them.
    cpu_part: int
    features: str

    def describes(self, machine: str) -> bool:
        """Return whether the model name that a machine reports matches this profile."""
        return re.match(self.model, machine) is not None

    def estimated_us(self, instructions: float) -> tuple[float, float]:
        """Return the lowest and highest estimate, in µs, of the time to run this many instructions."""
        slow, fast = self.instructions_per_cycle
        return instructions / (fast * self.clock_ghz * 1000), instructions / (slow * self.clock_ghz * 1000)


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "edgeclf", "devices")


def profile_files() -> dict[str, Path]:
    """Return each profile's file by name. A user's profile overrides a shipped one of the same name."""
    return {file.stem: file for folder in (_SHIPPED, user_folder()) for file in sorted(folder.glob("*.toml"))}


def find_profile(name: str, others: tuple[str, ...] = ()) -> Profile:
    """Load a profile by name or path. `others` are further --device values to list in the error."""
    files = profile_files()
    file = Path(name) if name.endswith(".toml") else files.get(DEFAULT_BOARD if name == "pi" else name)
    if file is None:
        known = ", ".join([*others, "pi", *files])
        raise EdgeclfError(f"--device accepts {known} or a .toml file, not {name!r}.")
    table = {key.replace("-", "_"): value for key, value in read_toml(file).items()}
    try:
        slow, fast = map(float, table["instructions_per_cycle"])
        profile = Profile(
            name=file.stem,
            title=str(table["title"]),
            model=re.compile(table.get("model") or re.escape(table["title"])).pattern,
            core=str(table["core"]),
            clock_ghz=float(table["clock_ghz"]),
            instructions_per_cycle=(slow, fast),
            cpu_part=int(table["cpu_part"]),
            features=str(table["features"]),
        )
        if not (0 < slow <= fast and profile.clock_ghz > 0):
            raise ValueError("clock-ghz and instructions-per-cycle must be positive, the lower one first")
    except KeyError as error:
        raise EdgeclfError(f"The profile {file} lacks {error.args[0].replace('_', '-')}. Add it.") from None
    except (TypeError, ValueError, re.error) as error:
        raise EdgeclfError(f"The profile {file} has a bad value: {error}.") from None
    return profile


@dataclass(frozen=True)
class Target:
    """What export needs to know about the device that it tunes for."""

    has_dot_product: bool  # whether the CPU has an int8 dot-product instruction
    vector_lanes: int = 8  # how many outputs a matrix product computes at once, even if fewer are needed


_WORKSTATIONS = {"any": Target(True), "cpu": Target(True, 16)}


def find_target(device: str) -> Target:
    """Return the target for `export --device`, which is "any", "cpu" or a board's profile."""
    if device in _WORKSTATIONS:
        return _WORKSTATIONS[device]
    return Target("asimddp" in find_profile(device, tuple(_WORKSTATIONS)).features.split())
