"""Character n-grams within words, which let a model recognize misspelled and unseen words."""

import struct
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import repeat

SUBWORD_MARK = " "  # starts each character n-gram in the vocabulary, which no word can start with
_CACHED_WORDS, _CACHED_SIZE = 10_000, 40  # the cache holds this many words, each of up to this many bytes


def subwords(word: bytes, widths: tuple[int, ...], longest: int | None = None) -> list[str]:
    """Return the n-grams of a word with a space on both sides, by their last character and then by width."""
    spaced = f" {word.decode('utf-8', 'surrogatepass')} "[:longest] if word else ""
    return [
        spaced[end - width : end] for end in range(1, len(spaced) + 1) for width in widths if width <= end
    ]


class SubwordTable:
    """Looks up the n-grams of words. Most words of a text are common ones, so their ids are cached."""

    def __init__(
        self,
        widths: tuple[int, ...],
        vocabulary: Mapping[str, int],
        unknown_id: int | None,
        longest: int | None,
    ) -> None:
        pack = struct.Struct("=i").pack
        ids = {word[1:]: pack(number) for word, number in vocabulary.items() if word.startswith(SUBWORD_MARK)}
        unknown = repeat(b"" if unknown_id is None else pack(unknown_id))
        self._look_up: Callable[[bytes], bytes] = lambda word: b"".join(
            map(ids.get, subwords(word, widths, longest), unknown)
        )
        self._cached = lru_cache(_CACHED_WORDS)(self._look_up)

    def packed_ids(self, words: Iterable[bytes]) -> bytes:
        """Return the token ids of all the words' n-grams, as packed int32."""
        return b"".join(
            [self._cached(word) if len(word) <= _CACHED_SIZE else self._look_up(word) for word in words]
        )
