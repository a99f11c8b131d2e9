"""Board profiles: the shipped ones, the user's own, and any file that is named."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.settings import read_toml

DEFAULT_BOARD = "pi4"  # what "pi" means where no board is at hand

_PACKAGE = Path(__file__).parents[1]
# The wheel holds a copy of the checkout's devices folder.
_SHIPPED = _PACKAGE / "devices" if (_PACKAGE / "devices").is_dir() else _PACKAGE.parent / "devices"


@dataclass(frozen=True)
class Profile:
    name: str
    title: str
    model: str  # a pattern for the name that such a board reports
    core: str  # as QEMU calls it
    clock_ghz: float
    instructions_per_cycle: tuple[float, float]
    cpu_part: int  # this and the features as in its /proc/cpuinfo, by which the runtimes choose their kernels
    features: str

    def describes(self, machine: str) -> bool:
        return re.match(self.model, machine) is not None

    def estimated_us(self, instructions: float) -> tuple[float, float]:
        slow, fast = self.instructions_per_cycle
        return instructions / (fast * self.clock_ghz * 1000), instructions / (slow * self.clock_ghz * 1000)


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "edgeclf", "devices")


def profile_files() -> dict[str, Path]:
    return {file.stem: file for folder in (_SHIPPED, user_folder()) for file in sorted(folder.glob("*.toml"))}


def find_profile(name: str, others: tuple[str, ...] = ()) -> Profile:
    """`others` are the names that the caller takes besides, for the error."""
    files = profile_files()
    file = Path(name) if name.endswith(".toml") else files.get(DEFAULT_BOARD if name == "pi" else name)
    if file is None:
        raise EdgeclfError(
            f"--device takes {', '.join([*others, 'pi', *files])} or a .toml file; not {name!r}."
        )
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
        raise EdgeclfError(f"The profile {file} lacks {error.args[0].replace('_', '-')}.") from None
    except (TypeError, ValueError, re.error) as error:
        raise EdgeclfError(f"The profile {file} has a bad value: {error}.") from None
    return profile


@dataclass(frozen=True)
class Target:
    """What export needs to know about the device that it tunes for."""

    has_dot_product: bool  # whether the CPU has an int8 dot-product instruction
    vector_lanes: int = 8  # the outputs that a matrix product computes at once, used or not


_WORKSTATIONS = {"any": Target(True), "cpu": Target(True, 16)}


def find_target(device: str) -> Target:
    """Return the target for `export --device`, which is "any", "cpu" or a board's profile."""
    return _WORKSTATIONS.get(device) or Target(
        "asimddp" in find_profile(device, (*_WORKSTATIONS,)).features.split()
    )
