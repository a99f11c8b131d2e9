"""Finds out which devices this machine can measure, for `edgeclf devices`."""

from dataclasses import dataclass
from importlib.util import find_spec

from edgeclf.bench.agent import Agent
from edgeclf.bench.gpu import backend_with_gpu, cuda_provider_starts, gpu_name
from edgeclf.bench.places.arm_system import require_emulator, system_folder
from edgeclf.bench.places.choice import is_this_machine
from edgeclf.runtime.backends import FORMATS, installed_library, missing_runtime
from edgeclf.runtime.errors import EdgeclfError, install_line
from edgeclf.support.profiles import DEFAULT_BOARD, find_profile, profile_files


@dataclass(frozen=True)
class Device:
    """A value for --device, whether it is ready, and what to do if it is not."""

    name: str
    title: str
    state: str
    advice: str | None = None


def list_devices() -> list[Device]:
    """Return the status of the CPU, the GPU and every board that has a profile."""
    model = Agent().facts()["model"]
    alias = Device("pi", f"the Pi that this runs on, or else {DEFAULT_BOARD}", f"same as {DEFAULT_BOARD}")
    pi = _local("pi", model) if is_this_machine("pi") else alias
    return [_local("cpu", model), _gpu(), pi, *map(_board, profile_files())]


def _local(name: str, title: str) -> Device:
    missing = [format for format in FORMATS if not installed_library(format)]
    state = "missing a runtime" if len(missing) == len(FORMATS) else "ready, measured"
    return Device(name, title, state, str(missing_runtime(*missing)) if missing else None)


def _gpu() -> Device:
    name = gpu_name()
    if not name:
        return Device("gpu", "an NVIDIA GPU", "missing: nvidia-smi finds none")
    advice = (
        f"To run Keras and the ONNX files on the GPU, make a new environment, and run: {install_line('gpu')}"
    )
    usable = {"Keras": bool(find_spec("keras") and backend_with_gpu()), "ONNX": cuda_provider_starts()}
    if all(usable.values()):
        return Device("gpu", name, "ready, measured")
    only = next((f"measures only {each}" for each in usable if usable[each]), "missing the CUDA libraries")
    return Device("gpu", name, only, advice)


def _board(name: str) -> Device:
    try:
        profile = find_profile(name)
    except EdgeclfError as error:
        return Device(name, "-", "bad profile", str(error))
    title = f"{profile.title}, {profile.core} at {profile.clock_ghz:g} GHz"
    if is_this_machine(name):
        return _local(name, title)
    try:
        qemu = require_emulator()
    except EdgeclfError as error:
        return Device(name, title, "missing the emulator", str(error))
    kind = "emulated, scores only" if qemu.why_no_counts else "emulated"
    state = f"ready, {kind}" if system_folder().is_dir() else f"{kind}, after a one-time download"
    return Device(name, title, state, qemu.why_no_counts)
