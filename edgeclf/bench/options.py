"""What the user asks of a benchmark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeclf.data import DataOptions
from edgeclf.runtime.errors import EdgeclfError


@dataclass(frozen=True, kw_only=True)
class BenchOptions(DataOptions):
    """The flags of `edgeclf bench`, under the same names."""

    bundles: Sequence[Path] = (Path("bundle"),)
    device: Sequence[str] = ("cpu",)
    limit: int | None = None
    max_drop: float | None = None
    max_latency: float | None = None
    custom_objects: Sequence[str] = ()
    trust_code: bool = False

    def __post_init__(self) -> None:
        if others := sorted(set(self.device) - {"cpu"}):
            raise EdgeclfError(
                f"This version cannot measure --device {others[0]}. Run --device cpu on the device itself."
            )
        if self.limit is not None and self.limit < 1:
            raise EdgeclfError(f"--limit must be at least 1, not {self.limit}.")
        if not math.isfinite((self.max_drop or 0) + (self.max_latency or 0)):
            raise EdgeclfError("--max-drop and --max-latency must be numbers.")
