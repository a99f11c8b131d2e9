"""Finds out which devices this machine can measure, for `edgeclf devices`."""

from dataclasses import dataclass

from edgeclf.bench.agent import Agent
from edgeclf.bench.gpu import CUDA, GPU_FORMAT, gpu_name
from edgeclf.bench.places.arm_system import system_folder, what_is_missing
from edgeclf.bench.places.choice import is_this_machine
from edgeclf.runtime.backends import FORMATS, installed_library, missing_runtime
from edgeclf.runtime.errors import EdgeclfError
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
    if installed_library(GPU_FORMAT):
        import onnxruntime

        if CUDA in onnxruntime.get_available_providers():
            return Device("gpu", name, "ready, measured")
    advice = "To run ONNX files on the GPU, replace onnxruntime with onnxruntime-gpu."
    return Device("gpu", name, "missing onnxruntime-gpu", advice)


def _board(name: str) -> Device:
    try:
        profile = find_profile(name)
    except EdgeclfError as error:
        return Device(name, "-", "bad profile", str(error))
    title = f"{profile.title}, {profile.core} at {profile.clock_ghz:g} GHz"
    if is_this_machine(name):
        return _local(name, title)
    if missing := what_is_missing():
        return Device(name, title, "missing the emulator", missing)
    state = "ready, emulated" if system_folder().is_dir() else "emulated, after a one-time download"
    return Device(name, title, state)
