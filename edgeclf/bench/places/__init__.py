"""The places where the one measuring loop runs. They differ only in how they start its workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.profiles import Profile

WORKER = "edgeclf.bench.worker"

Call = Callable[..., Any]  # a method's name and its keyword arguments, to its answer
PlaceKind = Literal["local", "gpu", "remote", "emulated"]


class Unreachable(EdgeclfError):
    """The place itself has failed, and not just one variant there."""


@dataclass(frozen=True)
class Place:
    device: str
    kind: PlaceKind
    agent: Call
    facts: dict[str, Any]  # as Agent.facts gives them
    command: list[str]  # of a worker
    environment: dict[str, str] = field(default_factory=dict)
    stage: Callable[[Bundle], str] = lambda bundle: str(bundle.folder.resolve())  # to its folder there
    profile: Profile | None = None  # of the board that is emulated
    notes: tuple[str, ...] = ()

    @contextmanager
    def worker(self) -> Iterator[Call]:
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
