"""Looks up all the words of a long text at once in NumPy, which is three times as fast as a dict.

A word's key is its first 16 bytes. A perfect hash gives the only slot where that key can be.
"""

from collections.abc import Mapping

import numpy as np

from edgeclf.runtime.arrays import Array

_KEY_BYTES = 16
_KEY = np.dtype(np.complex128)  # any type of that size that NumPy copies quickly
_INT64, _UINT64, _UINT16, _UINT8 = map(np.dtype, ("int64", "uint64", "uint16", "uint8"))
_BOTH_HALVES = np.array(0x0101, _UINT16)  # two True bytes: both 8-byte halves of a key match
_END = bytes(_KEY_BYTES + 1)
_AMBIGUOUS_ID = b"\xff" * 4  # -1, for a key that may be only the start of a word, or that has many ids
_HASH_FACTORS = np.array([0x2545F4914F6CDD1D, 0x5851F42D4C957F2D], _UINT64)
_NO_ID = np.array(-2, np.int32)
_MAX_ROUNDS, _MAX_IDS = 100, 4


def _keys(words: list[bytes]) -> Array:
    return np.array(words, f"S{_KEY_BYTES}").view(_UINT64).reshape(-1, 2)


_MASKS = _keys([b"\xff" * size for size in range(_KEY_BYTES + 1)])


class WordTable:
    """A perfect hash table from words to token ids. Lookup is fast because it never branches per word.

    In the text, zero bytes separate the words, so a word cannot contain one.
    """

    def __init__(self, packed_ids: Mapping[bytes, bytes], unknown_id: int | None) -> None:
        """Build the table from each word's token ids as packed int32. A word may have none, or several."""
        by_key = {
            word[:_KEY_BYTES]: ids if len(word) < _KEY_BYTES and len(ids) <= 4 * _MAX_IDS else _AMBIGUOUS_ID
            for word, ids in packed_ids.items()
            if ids or unknown_id is not None
        }
        keys, bits = _keys(list(by_key)), len(by_key).bit_length() + 1
        self._unknown_id = None if unknown_id is None else np.array(unknown_id, np.int32)
        self._ambiguous = {
            word: ids for word, ids in packed_ids.items() if by_key.get(word[:_KEY_BYTES]) == _AMBIGUOUS_ID
        }
        self._unknown = b"" if self._unknown_id is None else self._unknown_id.tobytes()
        self._shift = np.array(64 - bits, _UINT64)
        self._factors = np.ones(2**bits, _UINT64)
        self._complete = self._find_perfect_hash(keys @ _HASH_FACTORS)
        slots = self._slots(keys @ _HASH_FACTORS)
        self._keys = np.zeros((2**bits, 2), _UINT64)
        self._keys[slots] = keys
        self._is_ambiguous = np.zeros(2**bits, bool)
        self._is_ambiguous[slots] = [ids == _AMBIGUOUS_ID for ids in by_key.values()]
        sizes = set(map(len, by_key.values()))
        self._has_one_id_each = sizes <= {4}
        if self._has_one_id_each:
            self._ids = np.zeros(2**bits, np.int32)
            self._ids[slots] = np.frombuffer(b"".join(by_key.values()), np.int32) - (unknown_id or 0)
        else:  # each slot has a row of ids, and a last row is for unknown words
            width = max(*sizes, 4) // 4
            filled = b"".join([(ids + _NO_ID.tobytes() * width)[: 4 * width] for ids in by_key.values()])
            self._ids = np.full((2**bits + 1, width), _NO_ID)
            self._ids[slots] = np.frombuffer(filled, np.int32).reshape(-1, width)
            self._ids[-1, 0] = _NO_ID if unknown_id is None else unknown_id

    def _groups(self, hashes: Array) -> Array:
        # take() refuses int64 on a 32-bit system.
        groups: Array = (hashes >> self._shift).view(_INT64).astype(np.intp, copy=False)
        return groups

    def _slots(self, hashes: Array) -> Array:
        return self._groups(self._factors.take(self._groups(hashes)) * hashes)

    def _find_perfect_hash(self, hashes: Array) -> bool:
        """Try new factors for each group of hashes until no two share a slot. Return whether that worked."""
        taken = np.zeros(len(self._factors), bool)
        for attempt in range(_MAX_ROUNDS):
            groups = self._groups(hashes)
            self._factors[groups] = pow(int(_HASH_FACTORS[0]), attempt + 1, 2**63)
            slots = self._slots(hashes)
            clashed = np.zeros_like(taken)
            clashed[groups[taken[slots] | (np.bincount(slots)[slots] > 1)]] = True
            taken[slots[~clashed[groups]]] = True
            hashes = hashes[clashed[groups]]
            if not len(hashes):
                return True
        return False

    def packed_ids(self, text: bytes) -> bytes | None:
        """Return the words' token ids as packed int32, or None if no perfect hash was found."""
        if not self._complete:
            return None
        padded = b"\0" + text + _END
        inside = np.frombuffer(padded, _UINT8).astype(bool)
        edges = (inside[1:] != inside[:-1]).nonzero()[0]
        starts = edges[::2]
        keys = np.ndarray(len(text), _KEY, padded, 1, (1,))[starts].view(_UINT64).reshape(-1, 2)
        keys &= _MASKS.take(edges[1::2] - starts, 0, None, "clip")
        slots = self._slots(keys @ _HASH_FACTORS)
        known = (self._keys.take(slots, 0) == keys).ravel().view(_UINT16) == _BOTH_HALVES
        if not self._has_one_id_each:
            ids = self._ids.take(np.where(known, slots, -1), 0).ravel()
            packed: bytes = ids.compress(ids != _NO_ID).tobytes()
        elif self._unknown_id is None:
            packed = self._ids.take(slots).compress(known).tobytes()
        else:
            packed = (self._ids.take(slots) * known + self._unknown_id).tobytes()
        if not self._ambiguous or _AMBIGUOUS_ID not in packed:
            return packed
        spans = edges.reshape(-1, 2)[known & self._is_ambiguous.take(slots)].tolist()
        found = [self._ambiguous.get(text[start:end], self._unknown) for start, end in spans]
        return b"".join(map(bytes.__add__, packed.split(_AMBIGUOUS_ID), [*found, b""]))
