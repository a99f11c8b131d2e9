"""N-grams of words or characters, which the vocabulary stores with a space between their pieces."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any


def as_tuples(pieces: Sequence[Any], widths: Sequence[int]) -> Iterator[Any]:
    """Return all n-grams of the first width, then all those of the next. A single piece is no tuple."""
    return chain(
        *[pieces if n == 1 else zip(*[pieces[at:] for at in range(n)], strict=False) for n in widths]
    )


def joined(pieces: Sequence[Any], widths: Sequence[int]) -> list[Any]:
    """Return the same n-grams as the vocabulary spells them."""
    join: Any = " ".join if isinstance(pieces, str) else b" ".join
    return [join(each) if type(each) is tuple else each for each in as_tuples(pieces, widths)]


def keyed_by_tuples(ids: Mapping[Any, bytes], of_characters: bool) -> dict[Any, bytes]:
    """Return the table with the keys of `as_tuples`, which is twice as fast as joining each n-gram.

    No word may contain a space. A character may be one, since its position shows that.
    """
    if of_characters:
        spaced = {key: each for key, each in ids.items() if len(key) % 2 and not key[1::2].strip(" ")}
        return {tuple(key[::2]) if len(key) > 1 else key: each for key, each in spaced.items()}
    return {tuple(key.split(b" ")) if b" " in key else key: each for key, each in ids.items()}
