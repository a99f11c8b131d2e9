import numpy as np
import pytest

from edgeclf.runtime.word_table import WordTable


def table_of(words, unknown_id):
    return WordTable({word: np.array(ids, np.int32).tobytes() for word, ids in words.items()}, unknown_id)


def ids(table, *words):
    packed = table.packed_ids(b"\0\0".join(words))
    return packed if packed is None else np.frombuffer(packed, np.int32).tolist()


@pytest.mark.parametrize("size", [0, 1, 300, 200_000])
def test_every_word_has_its_own_slot(size):
    words = [b"word-number%x" % number if number % 9 == 0 else b"%d" % number for number in range(size)]
    words = [word for word in words if len(word) < 16]
    table = table_of({word: index for index, word in enumerate(words, 2)}, unknown_id=1)
    assert ids(table, *words, b"unknown", b"x" * 40) == [*range(2, len(words) + 2), 1, 1]


def test_a_long_word_is_never_taken_for_one_with_the_same_start():
    table = table_of({b"a" * 15: 5, b"b" * 16: 6, b"c" * 20: 7}, unknown_id=None)
    assert ids(table, b"a" * 15, b"a" * 16, b"a" * 17, b"b" * 15) == [5]
    assert ids(table, b"b" * 17, b"c" * 20, b"a" * 15, b"c" * 16, b"b" * 16) == [7, 5, 6]
    assert ids(table) == []


def test_words_with_the_same_hash_are_left_to_the_dictionary():
    twins = {b"1234567%c1234567%c" % (first, last): 1 for first in range(1, 99) for last in range(1, 99)}
    assert ids(table_of(twins | {b"word": 2}, unknown_id=None), b"word") is None


@pytest.mark.parametrize("unknown_id", [None, 1])
def test_a_word_may_have_no_id_or_several(unknown_id):
    table = table_of({b"the": [], b"won't": [5, 6], b"it": 0, b"five": [2] * 5}, unknown_id)
    assert ids(table, b"it", b"the", b"won't", b"other") == [0, 5, 6, *filter(None, [unknown_id])]
    assert ids(table, b"it", b"five", b"it") == [0, 2, 2, 2, 2, 2, 0]
