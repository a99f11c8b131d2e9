"""What the user asks of an export."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgeclf.data import DataOptions
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.errors import EdgeclfError, check_choice
from edgeclf.runtime.tokenizer import Side
from edgeclf.writers.targets import TARGETS

MAX_LENGTH = 32_768


@dataclass(frozen=True, kw_only=True)
class ExportOptions(DataOptions):
    """The flags of `edgeclf export`, under the same names."""

    model: Path
    out: Path = Path("bundle")
    quantize: Literal["int8", "fp16", "none"] = "int8"
    format: Sequence[str] = FORMATS
    device: str = "any"
    labels: Sequence[str] | None = None
    tokenizer: Path | None = None
    length: int | None = None
    padding: Side | None = None
    truncating: Side | None = None
    index_from: int | None = None
    start_id: int | None = None
    oov_id: int | None = None
    trust_code: bool = False
    max_drop: float = 0.5
    max_class_drop: float = 2.0
    min_agreement: float = 99.0

    def __post_init__(self) -> None:
        for name in ("model", "out", "tokenizer"):  # a caller may give strings
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
        check_choice("--quantize", self.quantize, ("int8", "fp16", "none"))
        check_choice("--device", self.device, TARGETS)
        check_choice("--padding", self.padding or "pre", ("pre", "post"))
        check_choice("--truncating", self.truncating or "pre", ("pre", "post"))
        for format in self.format or [""]:
            check_choice("--format", format, FORMATS)
        if self.length is not None and not 1 <= self.length <= MAX_LENGTH:
            raise EdgeclfError(f"--length must be from 1 to {MAX_LENGTH:,}, not {self.length}.")
        if not 0 <= self.min_agreement <= 100:
            raise EdgeclfError(f"--min-agreement is a percentage from 0 to 100, not {self.min_agreement}.")
        if not math.isfinite(self.max_drop + self.max_class_drop):
            raise EdgeclfError("--max-drop and --max-class-drop must be numbers of points.")
