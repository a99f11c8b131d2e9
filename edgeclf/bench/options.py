"""The options of `edgeclf bench`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeclf.data.options import NONE_LABEL_HELP, DataOptions
from edgeclf.importers.options import CodeOptions
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.options import FlagGroup

_where, _gate = FlagGroup("What to measure"), FlagGroup("Limits")


@dataclass(frozen=True, kw_only=True)
class BenchOptions(DataOptions, CodeOptions):
    """The flags of `edgeclf bench`, under the same names."""

    bundles: Sequence[Path] = _where((Path("bundle"),), "Bundle folders.", many="repeated", positional=True)
    device: Sequence[str] = _where(
        (),
        "Where to measure: cpu, gpu, pi, or see `edgeclf devices`. Default: cpu, or pi with --host.",
        many="repeated",
    )
    host: Sequence[str] = _where((), "A board to measure over ssh.", "USER@HOST", many="repeated")
    timeout: float = _where(600, "Give up on a host that is silent for this long.", "SECONDS")
    limit: int | None = _where(None, "Measure on a fixed sample of this many texts. Default: all.")
    none_label: str | None = _where(None, NONE_LABEL_HELP)
    max_drop: float | None = _gate(None, "Exit with 1 if a file loses more accuracy than this.", "POINTS")
    max_latency: float | None = _gate(
        None, "Exit with 1 if a file's p99 latency with tokenizing exceeds this.", "MS"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for host in self.host:
            if not re.fullmatch(r"\w[\w.@:/%+\[\]-]*", host):
                raise EdgeclfError(f"--host must be USER@HOST or a name from your ssh config, not {host!r}.")
        if not 0 < self.timeout < 1e6:
            raise EdgeclfError(f"--timeout must be a positive number of seconds, not {self.timeout}.")
        if self.limit is not None and self.limit < 1:
            raise EdgeclfError(f"--limit must be at least 1, not {self.limit}.")
        if not math.isfinite((self.max_drop or 0) + (self.max_latency or 0)):
            raise EdgeclfError("--max-drop and --max-latency must be finite numbers.")
