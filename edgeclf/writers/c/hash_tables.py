"""The vocabulary as the two hash tables that `templates/tokenizer.c` reads."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.subwords import SUBWORD_MARK
from edgeclf.runtime.tokenizer import to_utf8
from edgeclf.writers.c.program import smallest_unsigned

Tables = tuple[dict[str, int], dict[str, Array]]  # the macros and the arrays, by name

_SHORT_BYTES = 4
_EMPTY_KEY = 0xFFFFFFFF  # 0xFF never occurs in UTF-8
_SLOTS_PER_KEY, _MAX_EVICTIONS = 2.1, 500  # cuckoo hashing needs more than two slots per key


def _hash(key: bytes) -> int:
    """Return the hash that `look_up` in the C computes."""
    value = len(key)
    for at in range(0, len(key), 4):
        value = (value ^ value >> 15 ^ int.from_bytes(key[at : at + 4], "little")) * 0x9E3779B1 % 2**32
    return value


def word_table(vocabulary: Mapping[str, int], highest_id: int) -> Tables:
    """Return the buckets of records that `look_up` in the C searches."""
    ids = {to_utf8(word): number for word, number in vocabulary.items()}
    size_bytes, id_bytes = (
        (max(largest, 1).bit_length() + 7) // 8 for largest in (max(map(len, ids), default=0), highest_id)
    )
    buckets = [b""] * (len(ids) * 3 // 2 + 1)
    for key in sorted(ids, key=ids.__getitem__):  # frequent words have low ids, and so come first in a bucket
        record = len(key).to_bytes(size_bytes, "little") + ids[key].to_bytes(id_bytes, "little") + key
        buckets[_hash(key) * len(buckets) >> 32] += record
    arrays = {
        "vocabulary": np.frombuffer(b"".join(buckets) + bytes(4), np.uint8),
        "buckets": smallest_unsigned(list(accumulate(map(len, buckets), initial=0))),
    }
    return {"BUCKET_COUNT": len(buckets), "SIZE_BYTES": size_bytes, "ID_BYTES": id_bytes}, arrays


def is_short_subword(word: str) -> bool:
    return word.startswith(SUBWORD_MARK) and 1 < len(to_utf8(word)) <= 1 + _SHORT_BYTES


def _slots_of(key: int, count: int) -> tuple[int, int]:
    """Return the two slots that `look_up_short` in the C reads."""
    first = key * 0x9E3779B1 % 2**32
    second = (first ^ first >> 15) * 0x85EBCA6B % 2**32
    return first * count >> 32, second * count >> 32


def _cuckoo_slots(keys: list[int], count: int) -> list[int] | None:
    """Put each key in one of its two slots, moving others to their other one. Return None if that fails."""
    slots = [_EMPTY_KEY] * count
    for key in keys:
        slot = -1
        for _ in range(_MAX_EVICTIONS):
            first, second = _slots_of(key, count)
            slot = second if slot == first else first
            key, slots[slot] = slots[slot], key
            if key == _EMPTY_KEY:
                break
        else:
            return None
    return slots


def short_subword_table(vocabulary: Mapping[str, int]) -> Tables:
    """Return the table of the subwords that fit into one 32-bit key."""
    ids = {
        int.from_bytes(to_utf8(word[1:]).rjust(_SHORT_BYTES, b"\xff"), "big"): number
        for word, number in vocabulary.items()
    }
    count = int(_SLOTS_PER_KEY * len(ids)) + 1
    while (slots := _cuckoo_slots(list(ids), count)) is None:
        count += count // 50 + 1
    arrays = {
        "short_keys": np.array(slots, np.uint32),
        "short_ids": smallest_unsigned([ids.get(key, 0) for key in slots]),
    }
    return {"SHORT_SLOTS": count}, arrays
