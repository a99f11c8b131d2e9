"""The places where workers can run: this machine's CPU or GPU, a board over ssh, or an emulated board.

The measuring loop is the same for all of them. They differ only in how they start a worker.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.profiles import Profile

WORKER = "edgeclf.bench.worker"

Call = Callable[..., Any]  # a remote procedure call: call(method_name, **arguments) returns the answer
PlaceKind = Literal["local", "gpu", "remote", "emulated"]


class Unreachable(EdgeclfError):
    """The whole machine or the connection to it has failed, rather than a single variant."""


@dataclass(frozen=True)
class Place:
    """An open connection to a real or emulated machine, on which workers can be started."""

    device: str
    kind: PlaceKind
    agent: Call
    facts: dict[str, Any]  # the result of Agent.facts
    command: list[str]  # starts a worker
    environment: dict[str, str] = field(default_factory=dict)
    # Makes a bundle available on the machine, and returns its folder there.
    stage: Callable[[Bundle], str] = lambda bundle: str(bundle.folder.resolve())
    profile: Profile | None = None  # set only for an emulated board
    measures_speed: bool = True  # an emulator without plugins gives only scores
    notes: tuple[str, ...] = ()
    # Compiles C to a shared library for the machine. Without it, the worker compiles the C itself.
    cross_compile: Callable[[bytes], Path] | None = None

    @contextmanager
    def worker(self) -> Iterator[Call]:
        """Start a worker process, and yield a function that calls its methods."""
        child = self.agent("start", command=self.command, environment=self.environment)

        def ask(method: str, **arguments: Any) -> Any:
            answer = self.agent("ask", child=child, request=[method, arguments])
            if "error" in answer:
                raise EdgeclfError(answer["error"])
            return answer

        try:
            yield ask
        finally:
            with suppress(Unreachable):
                self.agent("stop", child=child)
