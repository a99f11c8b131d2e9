"""This machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from edgeclf.bench.agent import Agent
from edgeclf.bench.places import WORKER, Call, Place
from edgeclf.support.processes import module_command

# Otherwise the first worker takes most of a GPU's memory, and leaves none for the others.
_SHARE_THE_GPU = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def local_agent() -> Call:
    agent = Agent()

    def call(method: str, **arguments: Any) -> Any:
        return getattr(agent, method)(**arguments)

    return call


def describe(facts: dict[str, Any]) -> str:
    return f"{facts['model']}, {facts['os']}, {facts['architecture']}"


@contextmanager
def local_place(device: str, kind: Literal["local", "gpu"] = "local") -> Iterator[Place]:
    agent = local_agent()
    yield Place(device, kind, agent, agent("facts"), module_command(WORKER), _SHARE_THE_GPU)
