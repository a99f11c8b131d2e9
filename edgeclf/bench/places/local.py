"""Runs workers on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from edgeclf.bench.agent import Agent
from edgeclf.bench.places import WORKER, Call, Place
from edgeclf.support.processes import module_command

# Without these settings, the first worker reserves most of the GPU's memory.
_SHARE_THE_GPU = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def local_agent() -> Call:
    """Return a function that calls the methods of an agent in this process."""
    agent = Agent()
    return lambda method, **arguments: getattr(agent, method)(**arguments)


def describe(facts: dict[str, Any]) -> str:
    """Return a one-line description of a machine from its `Agent.facts`."""
    return f"{facts['model']}, {facts['os']}, {facts['architecture']}"


@contextmanager
def local_place(device: str, kind: Literal["local", "gpu"] = "local") -> Iterator[Place]:
    agent = local_agent()
    yield Place(device, kind, agent, agent("facts"), module_command(WORKER), _SHARE_THE_GPU)
