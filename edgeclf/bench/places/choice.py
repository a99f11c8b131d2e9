"""From --device and --host to the places that will be measured."""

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

_HERE = ("cpu", "gpu")


@dataclass(frozen=True)
class Visit:
    device: str
    open: Callable[[], AbstractContextManager[Place]]
    remote: bool = False


def is_this_machine(device: str) -> bool:
    model = Agent().facts()["model"]
    return bool(model.startswith("Raspberry Pi") if device == "pi" else find_profile(device).describes(model))


def plan_visits(options: BenchOptions, progress: Progress) -> list[Visit]:
    hosts = list(dict.fromkeys(options.host))
    devices = list(dict.fromkeys(options.device or ["pi" if hosts else "cpu"]))
    boards = {device: find_profile(device, _HERE) for device in devices if device not in _HERE}
    visits = {}
    for device in devices:
        if device == "gpu":
            visits[device] = Visit(device, partial(local_place, "gpu", "gpu"))
        elif device == "cpu" or (not hosts and is_this_machine(device)):
            name = "cpu" if device == "cpu" else "pi" if device == "pi" else boards[device].name
            visits[name] = Visit(name, partial(local_place, name))
        elif hosts:
            expected = [profile for each, profile in boards.items() if each != "pi"]
            may_prompt = len(hosts) == 1 and sys.stdin is not None and sys.stdin.isatty()
            for host in hosts:
                visits[f"@{host}"] = Visit(
                    host, partial(remote_place, host, expected, options.timeout, may_prompt, progress), True
                )
        elif options.max_latency is not None:
            raise EdgeclfError(
                f"--max-latency needs measured times, and --device {device} would be emulated here. "
                "Measure a real board with --host USER@BOARD."
            )
        else:
            visits[boards[device].name] = Visit(
                boards[device].name, partial(emulated_place, boards[device], progress)
            )
    return list(visits.values())
