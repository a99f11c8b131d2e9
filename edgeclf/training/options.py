"""What the user asks of training."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args

from edgeclf.data import DataOptions
from edgeclf.limits import MAX_LENGTH, MAX_UNITS, MAX_WORDS
from edgeclf.runtime.errors import EdgeclfError, check_choice
from edgeclf.runtime.tokenizer import Side
from edgeclf.training.designs import ARCHITECTURES, BagKind, Design, Tokenizing, settings_of

_RANGES = {
    "words": (5, MAX_WORDS),
    "length": (1, MAX_LENGTH),
    "ngrams": (1, 5),
    "dense": (0, MAX_UNITS),
    "seed": (0, 2**32 - 1),
    **dict.fromkeys(("columns", "units", "filters", "kernel", "pool"), (1, MAX_UNITS)),
    **dict.fromkeys(("min_texts", "batch_size", "epochs", "patience"), (1, 1_000_000)),
}
_CHOICES = {"tokenize": Tokenizing, "bag": BagKind, "padding": Side, "truncating": Side}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DataOptions):
    """The flags of `edgeclf train`, under the same names. None leaves it to the architecture and the data."""

    arch: Sequence[str] = ("bow",)
    test: Path | None = None
    out: Path = Path("trained")
    overwrite: bool = False
    labels: Sequence[str] | None = None
    validation_share: float = 0.1
    test_share: float = 0.1
    class_weight: Literal["none", "balanced"] = "none"
    seed: int = 0
    tokenize: Tokenizing | None = None
    words: int | None = None
    min_texts: int | None = None
    length: int | None = None
    padding: Side | None = None
    truncating: Side | None = None
    mask: bool | None = None
    bag: BagKind | None = None
    ngrams: int | None = None
    columns: int | None = None
    filters: int | None = None
    kernel: int | None = None
    pool: int | None = None
    units: int | None = None
    dense: int | None = None
    dropout: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    patience: int | None = None
    average: bool | None = None

    def __post_init__(self) -> None:
        for name in ("data", "test", "out"):  # a caller may give strings
            if isinstance(path := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, Path(path))
        names = [self.arch] if isinstance(self.arch, str) else list(dict.fromkeys(self.arch))
        object.__setattr__(self, "arch", names)
        for name in names or [""]:
            check_choice("--arch", name, ARCHITECTURES)
        check_choice("--class-weight", self.class_weight, ("none", "balanced"))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(_flag(name), value, get_args(choices))
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise EdgeclfError(f"{_flag(name)} must be from {low} to {high:,}, not {value}.")
        for name in ("validation_share", "test_share"):
            if not 0 < getattr(self, name) < 0.5:
                raise EdgeclfError(f"{_flag(name)} is a share above 0 and below 0.5, such as 0.1.")
        if not 0 <= (self.dropout or 0) < 1:
            raise EdgeclfError(f"--dropout is a share from 0 to below 1, not {self.dropout}.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise EdgeclfError(f"--learning-rate must be above 0, not {self.learning_rate}.")
        for name in self._given:
            if not any(name in settings_of(each) for each in names):
                raise EdgeclfError(f"--arch {' and '.join(names)} has no use for {_flag(name)}.")

    @property
    def _given(self) -> list[str]:
        return [
            each.name
            for each in fields(Design)
            if each.name != "arch" and getattr(self, each.name) is not None
        ]

    def design(self, arch: str) -> Design:
        given = {name: getattr(self, name) for name in self._given if name in settings_of(arch)}
        return Design(arch, **ARCHITECTURES[arch] | given)
