"""Inputs that do not come from the user's texts."""

from collections.abc import Mapping

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer


def _word_like(random: np.random.Generator, id_count: int, size: int) -> Array:
    """Ids from 1 on, each about as rare as a word of that rank."""
    ids: Array = np.minimum(id_count ** random.random(size), id_count - 1).astype(np.int32)
    return ids


def random_ids(spec: TextSpec, id_count: int, rows: int) -> Array:
    """Padded like texts, of every length."""
    random, fit = np.random.default_rng(0), Tokenizer(spec, {}).pad_or_truncate
    sizes = random.integers(1, spec.length + 1, rows)
    return np.concatenate([fit(_word_like(random, id_count, size)) for size in sizes])


def edge_ids(length: int, id_count: int) -> Array:
    """Where skipping padding could go wrong: empty to full, padded on either side, and zeros in between."""
    random, rows = np.random.default_rng(1), []
    for size in sorted({0, 1, length // 3, length - 1, length}):
        row = np.pad(_word_like(random, id_count, size), (0, length - size))
        rows += [row, row[::-1], row * (random.random(length) < 0.7)]
    return np.array([*rows, np.full(length, id_count - 1)], np.int32)


def example_texts(spec: TextSpec, vocabulary: Mapping[str, int]) -> list[str]:
    """For a port of the tokenizer to prove itself on: case, punctuation, white space, unknown words, cuts."""
    common = sorted(vocabulary, key=vocabulary.__getitem__)[:200]
    random = np.random.default_rng(2)

    def words(count: int, word_separator: str = spec.word_separator) -> str:
        return word_separator.join(common[index] for index in random.integers(len(common), size=count))

    return [
        "",
        words(1),
        words(12),
        f"{words(3).upper()}, {words(2).title()}! It's ({words(2, '-')})...",
        f"{words(2, chr(9))}\r\n{words(2, '  ')} {words(2, chr(0xA0))}",
        f"qzxjvk {words(2)} ÉCOLE école İ ПРИВЕТ 猫 🙂",
        spec.word_separator.join([word.upper() for word in vocabulary if not word.isascii()][:8]),
        words(spec.length + 9),
        *(
            [f"<br />{' '.join(spec.cleaning.stop_words[:3])} 42 {words(2)} #{words(1)}"]
            if spec.cleaning
            else []
        ),
    ]
