"""The options of `edgeclf train`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Literal

from edgeclf.data import DataOptions
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, check_choice
from edgeclf.runtime.text_spec import Side
from edgeclf.support.limits import MAX_LENGTH, MAX_UNITS, MAX_WORDS
from edgeclf.support.options import FlagGroup, flag_name
from edgeclf.training.model_config import ARCHITECTURES, BagKind, ModelConfig, Tokenizing, settings_of

_run, _text, _layers, _fit = map(
    FlagGroup, ("Run", "Tokenizing", "Layers (defaults depend on --arch)", "Optimization with Adam")
)
ADAM_SETTINGS = ("dropout", "batch_size", "epochs", "patience", "learning_rate", "average")
_size, _count = partial(_layers, None, bounds=(1, MAX_UNITS)), partial(_fit, None, bounds=(1, 1_000_000))


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DataOptions):
    """The flags of `edgeclf train`, under the same names.

    None selects a default that depends on the architecture and the data.
    """

    arch: Sequence[str] = _run(("bow",), f"The architecture: {', '.join(ARCHITECTURES)}.", many="repeated")
    test: Path | None = _run(None, "A separate test set. Default: a split of --data.")
    out: Path = _run(Path("trained"), "The folder for the model, its settings and the splits.", "DIR")
    overwrite: bool = _run(False, "Replace what an earlier run wrote to that folder.")
    labels: Sequence[str] | None = _run(
        None, "The class names in order. Default: sorted.", "A,B,C", many="commas"
    )
    task: TaskName | None = _run(None, "What to predict. Default: from the labels.")
    validation_share: float = _run(
        0.1, "The share of --data that is used to choose the epoch or the regularization.", "SHARE"
    )
    test_share: float = _run(0.1, "The share of --data that is held out if there is no --test.", "SHARE")
    seed: int = _run(0, "The random seed for the splits, weights and batches.", bounds=(0, 2**32 - 1))

    tokenize: Tokenizing | None = _text(
        None, "The tokenizer. Default: words, subwords or characters, to suit the texts."
    )
    words: int | None = _text(
        None, "The vocabulary size, with reserved ids. Default: by --arch.", bounds=(5, MAX_WORDS)
    )
    min_texts: int | None = _text(
        None, "Keep only words that occur in this many different texts. Default: 2.", bounds=(1, 1_000_000)
    )
    length: int | None = _text(None, "The sequence length. Default: from the texts.", bounds=(1, MAX_LENGTH))
    padding: Side | None = _text(None, "The padding side. Default: pre. Masked and bow models use post.")
    truncating: Side | None = _text(None, "The truncation side. Default: pre, or post for bow.")
    bag: BagKind | None = _text(None, "How bow weights its words. Default: tfidf.")
    ngrams: int | None = _text(None, "The longest word n-gram of bow. Default: 2.", bounds=(1, 5))

    mask: bool | None = _layers(None, "Whether recurrent layers mask the padding.")
    columns: int | None = _size("The embedding dimension.")
    embeddings: Path | None = _layers(
        None, "GloVe or fastText vectors, as text, to start the embedding from."
    )
    filters: int | None = _size("The number of convolution filters.")
    kernel: int | None = _size("The kernel size of the convolution.")
    pool: int | None = _size("The pool size of the max pooling.")
    units: int | None = _size("The number of units in each recurrent layer.")
    dense: int | None = _size("The units of a hidden Dense layer, or 0 for none.", bounds=(0, MAX_UNITS))
    dropout: float | None = _layers(None, "The dropout rate.", "RATE")

    batch_size: int | None = _count("The batch size. Default: 32, or 64 from 10,000 texts on.")
    epochs: int | None = _count("The maximum number of epochs. Default: 100.")
    patience: int | None = _count("Stop after this many epochs without improvement. Default: 2 to 20.")
    learning_rate: float | None = _fit(
        None, "The learning rate of the Adam optimizer. Default: by --arch.", "RATE"
    )
    class_weight: Literal["none", "balanced"] = _run(
        "none", "With balanced, each class counts equally in the loss."
    )
    average: bool | None = _fit(None, "Average the weights over each epoch. Default: on.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "arch", names := list(dict.fromkeys(self.arch)))
        for name in names or [""]:
            check_choice("--arch", name, ARCHITECTURES)
        for name in ("validation_share", "test_share"):
            if not 0 < getattr(self, name) < 0.5:
                raise EdgeclfError(f"{flag_name(name)} must be above 0 and below 0.5, such as 0.1.")
        if not 0 <= (self.dropout or 0) < 1:
            raise EdgeclfError(f"--dropout must be at least 0 and below 1, not {self.dropout}.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise EdgeclfError(f"--learning-rate must be above 0, not {self.learning_rate}.")
        for name in self._given:
            if not any(name in settings_of(each) for each in names):
                raise EdgeclfError(f"{flag_name(name)} does not apply to --arch {' or '.join(names)}.")
        if self.embeddings and all(self.model_config(each).counts_words for each in names):
            raise EdgeclfError(
                "--embeddings needs a model with an embedding. Add --arch, such as cnn or gru."
            )

    def uses_solver(self, config: ModelConfig) -> bool:
        """Return whether a model is linear, and no setting asks for it to be trained with Adam."""
        return config.counts_words and not config.dense and set(self._given).isdisjoint(ADAM_SETTINGS)

    @property
    def _given(self) -> list[str]:
        """The names of the hyperparameters that the user has set."""
        names = [each.name for each in fields(ModelConfig) if each.name != "arch"]
        return [name for name in names if getattr(self, name) is not None]

    def model_config(self, arch: str) -> ModelConfig:
        """Return this architecture's defaults, overridden by the user's values that apply to it."""
        given = {name: getattr(self, name) for name in self._given if name in settings_of(arch)}
        return ModelConfig(arch, **ARCHITECTURES[arch] | given)
