"""What the user asks of an export."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from edgeclf.bench.statistics import USUAL_AGREEMENT, USUAL_DROP
from edgeclf.data import DataOptions
from edgeclf.importers.custom_objects import CustomObjects
from edgeclf.importers.tokenizers import VocabularyOptions
from edgeclf.limits import MAX_LENGTH
from edgeclf.network.layers import Counting
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.errors import EdgeclfError, check_choice
from edgeclf.runtime.tokenizer import Side
from edgeclf.writers.targets import has_dot_product


@dataclass(frozen=True, kw_only=True)
class ExportOptions(DataOptions, VocabularyOptions):
    """The flags of `edgeclf export`, under the same names."""

    model: Any  # a path, or a live Keras model
    weights: Path | None = None
    custom_objects: CustomObjects = ()
    out: Path = Path("bundle")
    quantize: Literal["int8", "int8-full", "fp16", "none"] = "int8"
    format: Sequence[str] = FORMATS
    device: str = "any"
    slim: bool = False
    labels: Sequence[str] | Path | None = None
    tokenizer: Path | None = None
    length: int | None = None
    padding: Side | None = None
    truncating: Side | None = None
    bag: Counting | None = None
    ids_only: bool = False
    cleaning: Mapping[str, Any] | None = None  # as the table [export.cleaning]
    insist: bool = False
    trust_code: bool = False
    max_drop: float = USUAL_DROP
    max_class_drop: float = 2.0
    min_agreement: float = USUAL_AGREEMENT

    @property
    def narrows_limits(self) -> bool:
        usual = ExportOptions
        return (
            self.max_drop < usual.max_drop
            or self.max_class_drop < usual.max_class_drop
            or self.min_agreement > usual.min_agreement
        )

    def __post_init__(self) -> None:
        for name in ("model", "weights", "out", "tokenizer", "labels"):  # a caller may give strings
            if isinstance(path := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, Path(path))
        check_choice("--quantize", self.quantize, ("int8", "int8-full", "fp16", "none"))
        if self.slim and self.quantize not in ("int8", "fp16"):
            raise EdgeclfError(f"--slim does not go with --quantize {self.quantize}. Take int8 or fp16.")
        has_dot_product(self.device)  # refuses an unknown device
        check_choice("--padding", self.padding or "pre", ("pre", "post"))
        check_choice("--truncating", self.truncating or "pre", ("pre", "post"))
        check_choice("--bag", self.bag or "count", get_args(Counting))
        check_choice("--split", self.split or "words", ("words", "whitespace", "characters"))
        check_choice("--case", self.case or "keep", ("lower", "keep"))
        for format in self.format or [""]:
            check_choice("--format", format, FORMATS)
        if self.length is not None and not 1 <= self.length <= MAX_LENGTH:
            raise EdgeclfError(f"--length must be from 1 to {MAX_LENGTH:,}, not {self.length}.")
        if not 0 <= self.min_agreement <= 100:
            raise EdgeclfError(f"--min-agreement is a percentage from 0 to 100, not {self.min_agreement}.")
        if not math.isfinite(self.max_drop + self.max_class_drop):
            raise EdgeclfError("--max-drop and --max-class-drop must be numbers of points.")
