"""Size limits for inputs, which are checked before loading. docs/inputs.md lists them."""

from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import MAX_LENGTH as MAX_LENGTH

MAX_DENSE_LABELS = 200  # beyond this, a whole confusion matrix is too large to store or draw
MAX_LINE = 100_000_000  # characters per line of predict --input
MAX_ROWS, MAX_CELLS = 5_000_000, 50_000_000  # per data file
MAX_UNITS = 4096  # hidden units per layer, for train
MAX_WORDS = 5_000_000
MAX_MODEL_BYTES = 2 * 2**30  # the most that a TFLite or ONNX file can hold
MAX_FILE_BYTES = 2**30  # per data or tokenizer file


def check_unpacked_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise EdgeclfError(
            f"{path} unpacks to more than the limit of {limit / 2**30:g} GiB. Use a smaller file."
        )


def check_table_size(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise EdgeclfError(f"{path} has more rows than the limit of {MAX_ROWS:,}. Use a sample of them.")
    if rows * columns > MAX_CELLS:
        raise EdgeclfError(f"{path} has more cells than the limit of {MAX_CELLS:,}. Remove unused columns.")


def check_words(source: object, count: int) -> None:
    if count > MAX_WORDS:
        raise EdgeclfError(
            f"{source} has {count:,} words, over the limit of {MAX_WORDS:,}. Use a smaller vocabulary."
        )


def check_length(source: object, length: int) -> None:
    if length > MAX_LENGTH:
        raise EdgeclfError(
            f"{source} has a sequence length of {length:,}, over the limit of {MAX_LENGTH:,}. "
            "Rebuild the model with a shorter one."
        )
