"""What the user asks of a benchmark."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeclf.data import DataOptions
from edgeclf.runtime.errors import EdgeclfError


@dataclass(frozen=True, kw_only=True)
class BenchOptions(DataOptions):
    """The flags of `edgeclf bench`, under the same names."""

    bundles: Sequence[Path] = (Path("bundle"),)
    device: Sequence[str] = ()  # cpu, or pi if there are hosts
    host: Sequence[str] = ()
    timeout: float = 600
    limit: int | None = None
    max_drop: float | None = None
    max_latency: float | None = None
    custom_objects: Sequence[str] = ()
    trust_code: bool = False

    def __post_init__(self) -> None:
        for name in ("device", "host"):  # a caller may give one as a string
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        for host in self.host:
            if not re.fullmatch(r"\w[\w.@:/%+\[\]-]*", host):
                raise EdgeclfError(f"--host takes USER@HOST or a name from your ssh config, not {host!r}.")
        if not 0 < self.timeout < 1e6:
            raise EdgeclfError(f"--timeout is a positive number of seconds, not {self.timeout}.")
        if self.limit is not None and self.limit < 1:
            raise EdgeclfError(f"--limit must be at least 1, not {self.limit}.")
        if not math.isfinite((self.max_drop or 0) + (self.max_latency or 0)):
            raise EdgeclfError("--max-drop and --max-latency must be numbers.")
