"""Turns --device and --host into the list of devices to measure."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from edgeclf.bench.agent import Agent
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.places import Place
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.bench.places.local import local_place
from edgeclf.bench.places.remote import remote_place
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.profiles import find_profile
from edgeclf.support.progress import Progress

_LOCAL_DEVICES = ("cpu", "gpu")


@dataclass(frozen=True)
class PlannedDevice:
    """A device to measure. Nothing is connected or set up until `open` is called."""

    name: str
    open: Callable[[], AbstractContextManager[Place]]
    remote: bool = False


def is_this_machine(device: str) -> bool:
    """Return whether this machine is the board that `device` names."""
    model = Agent().facts()["model"]
    return bool(model.startswith("Raspberry Pi") if device == "pi" else find_profile(device).describes(model))


def plan_devices(options: BenchOptions, progress: Progress) -> list[PlannedDevice]:
    """Decide for each requested device whether it is measured locally, over ssh or under emulation."""
    hosts = list(dict.fromkeys(options.host))
    devices = list(dict.fromkeys(options.device or ["pi" if hosts else "cpu"]))
    boards = {name: find_profile(name, _LOCAL_DEVICES) for name in devices if name not in _LOCAL_DEVICES}
    planned = {}
    for device in devices:
        if device == "gpu":
            planned[device] = PlannedDevice(device, partial(local_place, "gpu", "gpu"))
        elif device == "cpu" or (not hosts and is_this_machine(device)):
            name = "cpu" if device == "cpu" else "pi" if device == "pi" else boards[device].name
            planned[name] = PlannedDevice(name, partial(local_place, name))
        elif hosts:
            expected = [profile for each, profile in boards.items() if each != "pi"]
            may_prompt = len(hosts) == 1 and sys.stdin is not None and sys.stdin.isatty()
            for host in hosts:
                connect = partial(remote_place, host, expected, options.timeout, may_prompt, progress)
                planned[f"@{host}"] = PlannedDevice(host, connect, remote=True)
        elif options.max_latency is not None:
            raise EdgeclfError(
                f"--max-latency needs measured times, but --device {device} would be emulated here. "
                "Measure a real board with --host USER@BOARD."
            )
        else:
            board = boards[device]
            planned[board.name] = PlannedDevice(board.name, partial(emulated_place, board, progress))
    return list(planned.values())
