"""Synthetic token ids and texts. None of them comes from the user's data."""

from collections.abc import Mapping

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

_ID_EXAMPLES = 7


def _zipf_ids(random: np.random.Generator, id_count: int, size: int) -> Array:
    """Return random token ids from 1 up, distributed like word ranks under Zipf's law."""
    ids: Array = np.minimum(id_count ** random.random(size), id_count - 1).astype(np.int32)
    return ids


def random_ids(spec: TextSpec, id_count: int, rows: int) -> Array:
    """Return model inputs of random token ids and random lengths, padded as `spec` says."""
    random, pad = np.random.default_rng(0), Tokenizer(spec, {}).pad_or_truncate
    sizes = random.integers(1, spec.length + 1, rows)
    return np.concatenate([pad(_zipf_ids(random, id_count, size)) for size in sizes])


def edge_ids(length: int, id_count: int) -> Array:
    """Return inputs on which skipping the padding could go wrong.

    They range from empty to full, are pre- or post-padded, or have zeros between their tokens.
    """
    random, rows = np.random.default_rng(1), []
    for size in sorted({0, 1, length // 3, length - 1, length}):
        row = np.pad(_zipf_ids(random, id_count, size), (0, length - size))
        rows += [row, row[::-1], row * (random.random(length) < 0.7)]
    return np.array([*rows, np.full(length, id_count - 1)], np.int32)


def self_check_examples(spec: TextSpec, vocabulary: Mapping[str, int], id_count: int) -> "list[str] | Array":
    """Return the texts of a self-check, or rows of token ids for a bundle without a tokenizer."""
    return (
        random_ids(spec, id_count, _ID_EXAMPLES) if spec.split == "none" else example_texts(spec, vocabulary)
    )


def example_texts(spec: TextSpec, vocabulary: Mapping[str, int]) -> list[str]:
    """Return texts that test a tokenizer on case, punctuation, whitespace, unknown words and truncation."""
    common = sorted(vocabulary, key=vocabulary.__getitem__)[:200]
    random = np.random.default_rng(2)

    def words(count: int, word_separator: str = spec.word_separator) -> str:
        return word_separator.join(common[index] for index in random.integers(len(common), size=count))

    texts = [
        "",
        words(1),
        words(12),
        f"{words(3).upper()}, {words(2).title()}! It's ({words(2, '-')})...",
        f"{words(2, chr(9))}\r\n{words(2, '  ')} {words(2, chr(0xA0))}",
        f"qzxjvk {words(2)} ÉCOLE école İ ПРИВЕТ 猫 🙂",
        spec.word_separator.join([word.upper() for word in vocabulary if not word.isascii()][:8]),
        words(spec.length + 9),
    ]
    if spec.cleaning:
        texts.append(f"<br />{' '.join(spec.cleaning.stop_words[:3])} 42 {words(2)} #{words(1)}")
    if spec.longest_match:
        texts.append(words(12, ""))
    if spec.rewrites:
        texts.append(" ".join(f"{word} {words(1)}" for word, _ in spec.rewrites[:6]))
    return texts
