"""The sizes past which an input is refused at once. docs/inputs.md states them."""

from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import MAX_LENGTH as MAX_LENGTH

MAX_LINE = 100_000_000  # characters, for predict --input
MAX_ROWS, MAX_CELLS = 5_000_000, 50_000_000  # of a data file
MAX_UNITS = 4096  # of a layer that train builds
MAX_WORDS = 5_000_000
MAX_MODEL_BYTES = 2 * 2**30  # neither file format holds more
MAX_FILE_BYTES = 2**30  # of data or a tokenizer


def check_unpacked_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise EdgeclfError(f"{path} is too large: unpacked, it is over the limit of {limit / 2**30:g} GiB.")


def check_table_size(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise EdgeclfError(f"{path} has more rows than the limit of {MAX_ROWS:,}. Use a sample of them.")
    if rows * columns > MAX_CELLS:
        raise EdgeclfError(
            f"{path} has more cells than the limit of {MAX_CELLS:,}. Keep only its text and label columns."
        )


def check_words(source: object, count: int) -> None:
    if count > MAX_WORDS:
        raise EdgeclfError(f"{source} has {count:,} words, over the limit of {MAX_WORDS:,}.")
