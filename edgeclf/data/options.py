"""The options of every command that reads a data file."""

from dataclasses import dataclass
from pathlib import Path

from edgeclf.support.options import ENCODING_HELP, FlagGroup, Options

NONE_LABEL_HELP = "The label that marks texts in --data which should get no label."

_data = FlagGroup("Data")


@dataclass(frozen=True, kw_only=True)
class DataOptions(Options):
    data: Path | None = _data(
        None,
        "Texts with their labels: CSV, JSON, Excel, Parquet, fastText, a folder per class, or token ids "
        "as .npz. For export and bench, use texts that the model was not trained on.",
    )
    text_column: str | None = _data(None, "The text column, by name or by number starting at 1.")
    label_column: str | None = _data(
        None, "The label column, by name or by number starting at 1. Or several 0/1 columns: A,B,C."
    )
    encoding: str | None = _data(None, ENCODING_HELP)
