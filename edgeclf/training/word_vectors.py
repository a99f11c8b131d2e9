"""Reads GloVe or fastText vectors from a text file, to start an embedding from."""

import gzip
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.files import unreadable
from edgeclf.support.limits import MAX_UNITS

_MAX_LINE = 1_000_000  # characters


def _bad_line(path: Path, number: int, problem: str) -> EdgeclfError:
    return EdgeclfError(
        f"Line {number} of {path} {problem}. --embeddings needs a text file with a word and its numbers on "
        "each line, such as GloVe's .txt or fastText's .vec."
    )


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines one at a time, since the usual files have several gigabytes."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
                is_header = number == 1 and [each.isdecimal() for each in line.split()] == [True, True]
                if line.strip() and not is_header:
                    yield number, line.rstrip().replace("\t", " ")
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, None, error) from None


def _vector(path: Path, number: int, line: str, dimension: int) -> Array:
    try:
        vector = np.array(line.rsplit(" ", dimension)[1:], np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not 0 < len(vector) == dimension <= MAX_UNITS or not np.isfinite(vector).all():
        raise _bad_line(
            path, number, f"does not end in {dimension} numbers" if dimension else "has no numbers"
        )
    return vector


def vector_dimension(path: Path) -> int:
    """Return the number of values per word. It reads only one line, so a wrong file is refused at once."""
    for number, line in _lines(path):
        return len(_vector(path, number, line, line.count(" ")))
    raise _bad_line(path, 1, "is empty")


def initial_table(path: Path, vocabulary: Mapping[str, int], rows: int, seed: int) -> tuple[Array, int]:
    """Return an embedding table, and how many words have a vector in the file. The others get small noise."""
    dimension, vectors = vector_dimension(path), dict[str, Array]()
    for number, line in _lines(path):
        if line.count(" ") < dimension:
            raise _bad_line(path, number, f"has fewer than {dimension} numbers")
        word = line[: line.index(" ")]
        # The vocabulary is in lower case. Another spelling serves until the word itself is found.
        is_wanted = word in vocabulary or (word.lower() in vocabulary and word.lower() not in vectors)
        if is_wanted and line.count(" ") == dimension:  # some of GloVe's entries have spaces in them
            vectors[word if word in vocabulary else word.lower()] = _vector(path, number, line, dimension)
    if not vectors:
        raise EdgeclfError(f"{path} has a vector for no word of the vocabulary. Check its language.")
    known = np.array(list(vectors.values()))
    table = np.random.default_rng(seed).normal(0, 0.1 * known.std(), (rows, dimension)).astype(np.float32)
    table[[vocabulary[word] for word in vectors]], table[0] = known, 0
    return table, len(vectors)
