"""What each device would take on this machine."""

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
    name: str
    title: str
    state: str
    advice: str | None = None


def list_devices() -> list[Device]:
    model = Agent().facts()["model"]
    pi = (
        _here("pi", model)
        if is_this_machine("pi")
        else Device("pi", f"the board at hand, else {DEFAULT_BOARD}", f"as {DEFAULT_BOARD}")
    )
    return [_here("cpu", model), _gpu(), pi, *map(_board, profile_files())]


def _here(name: str, title: str) -> Device:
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
    return Device(
        "gpu",
        name,
        "missing onnxruntime-gpu",
        "For the ONNX files on a GPU, install onnxruntime-gpu in place of onnxruntime.",
    )


def _board(name: str) -> Device:
    try:
        profile = find_profile(name)
    except EdgeclfError as error:
        return Device(name, "-", "bad profile", str(error))
    title = f"{profile.title}, {profile.core} at {profile.clock_ghz:g} GHz"
    if is_this_machine(name):
        return _here(name, title)
    if missing := what_is_missing():
        return Device(name, title, "missing the emulator", missing)
    return Device(
        name, title, "ready, emulated" if system_folder().is_dir() else "emulated, after a first download"
    )
