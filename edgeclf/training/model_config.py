"""The hyperparameters that each architecture accepts, and their defaults."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from edgeclf.runtime.text_spec import Side

Tokenizing = Literal[
    "words", "subwords", "characters", "keras-tokenizer", "keras-datasets", "text-vectorization"
]
BagKind = Literal["tfidf", "binary", "count", "freq", "embedding"]


@dataclass(frozen=True)
class _SharedConfig:
    """The hyperparameters that apply to every architecture."""

    arch: str
    tokenize: Tokenizing | None = None
    words: int | None = None  # the vocabulary size
    min_texts: int = 2
    length: int | None = None
    truncating: Side = "pre"
    dropout: float = 0.3
    batch_size: int | None = None
    epochs: int = 100
    learning_rate: float = 0.002
    patience: int | None = None
    average: bool = True


@dataclass(frozen=True)
class ModelConfig(_SharedConfig):
    """All the hyperparameters of one model. None stands for a value that is derived from the data.

    Each architecture uses only those of the fields below that its entry in `ARCHITECTURES` lists.
    """

    padding: Side | None = None  # post-padding with a mask, and otherwise pre-padding
    mask: bool = False
    bag: BagKind | None = None
    ngrams: int = 1
    columns: int = 0  # the embedding dimension
    filters: int = 0
    kernel: int = 1
    pool: int = 1
    units: int = 0
    dense: int = 0  # the units of a hidden Dense layer, or 0 for none

    @property
    def counts_words(self) -> bool:
        """Whether the model's input is a vector of word counts rather than token ids."""
        return self.bag not in (None, "embedding")

    @property
    def max_words(self) -> int:
        """The largest vocabulary size: --words, or the architecture's default."""
        return self.words or (50_000 if self.counts_words else 10_000 if self.arch == "cnn" else 20_000)


_SEQUENCE = {"columns": 32, "dense": 0, "padding": None}
_RECURRENT = {**_SEQUENCE, "columns": 16, "dropout": 0.5, "mask": True, "units": 32}
_CONVOLUTION = {**_SEQUENCE, "filters": 32, "kernel": 3}

ARCHITECTURES: dict[str, dict[str, Any]] = {
    "bow": {**_SEQUENCE, "bag": "tfidf", "ngrams": 2, "learning_rate": 0.03},
    "cnn": {**_CONVOLUTION, "pool": 2, "dense": 250, "dropout": 0, "learning_rate": 0.001},
    "cnn-strided": {**_CONVOLUTION, "filters": 64, "padding": "post"},
    "gru": _RECURRENT,
    "lstm": _RECURRENT,
    "cnn-lstm": {**_CONVOLUTION, "pool": 2, "units": 32},
    "bilstm": {**_RECURRENT, "dense": 32},
    "bilstm-stacked": {**_RECURRENT, "dense": 32},
    "crnn": {**_CONVOLUTION, "filters": 64, "kernel": 5, "pool": 4, "units": 64},
}


def settings_of(arch: str) -> set[str]:
    """Return the names of the hyperparameters that apply to this architecture."""
    return {field.name for field in fields(_SharedConfig) if field.name != "arch"} | set(ARCHITECTURES[arch])
