"""The text settings, from the training part alone, and the splits as ids."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeclf.data.labels import output_indices
from edgeclf.importers.bag import MIN_BAG_LENGTH, Bag
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer
from edgeclf.support.limits import MAX_LENGTH, check_words
from edgeclf.training.designs import ModelConfig
from edgeclf.training.splits import Splits
from edgeclf.training.vocabulary import build_vocabulary, default_tokenizing

_LONGEST = 1000
_BATCHES_SORTED_TOGETHER = 30


@dataclass(frozen=True)
class Encoded:
    spec: TextSpec
    rows: list[Array]  # neither cut nor padded
    truth: Array
    any_length: bool  # whether the model's scores are the same with less padding

    @cached_property
    def sizes(self) -> Array:
        return np.minimum([len(row) for row in self.rows], self.spec.length)

    def ids(self, rows: Array) -> Array:
        length = max(int(self.sizes[rows].max()), 1) if self.any_length else self.spec.length
        fit = Tokenizer(replace(self.spec, length=length), {}).pad_or_truncate
        return np.concatenate([fit(self.rows[row]) for row in rows])

    def batches(self, size: int, random: np.random.Generator, by_length: bool) -> Iterator[Array]:
        """Row numbers for one epoch."""
        # cuDNN refuses a row that is masked altogether.
        order = random.permutation(np.flatnonzero(self.sizes) if by_length else len(self.rows))
        if by_length:
            pools = np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((self.sizes[order], pools))]
        return (order[at : at + size] for at in random.permutation(range(0, len(order), size)))


@dataclass(frozen=True)
class EncodedData:
    design: ModelConfig  # with its text settings decided
    words: ImportedTokenizer
    parts: dict[str, Encoded]


def _length(design: ModelConfig, rows: list[Array]) -> int:
    shortest = design.kernel + design.pool - 1
    if design.length and design.length < shortest:
        raise EdgeclfError(f"With this --kernel and --pool, --length must be at least {shortest}.")
    sizes = [len(row) for row in rows]
    if design.counts_words:
        return design.length or int(np.clip(np.percentile(sizes, 99.9), MIN_BAG_LENGTH, MAX_LENGTH))
    # With a mask, only the long texts pay for the length.
    return design.length or max(min(int(np.percentile(sizes, 99 if design.mask else 95)), _LONGEST), shortest)


def _bag(design: ModelConfig, rows: list[Array], id_count: int) -> Bag | None:
    """The factors make the mean vector one long, so that one learning rate suits all data."""
    if design.bag is None or design.bag == "embedding":
        return None
    texts = np.bincount(np.concatenate([np.unique(row[row > 0]) for row in rows]), minlength=id_count)
    factors = np.log((1 + len(rows)) / (1 + texts)) + 1 if design.bag == "tfidf" else np.ones(id_count)
    sample = Encoded(TextSpec(length=design.length or 0), rows[:200], np.zeros(0), True)
    bag = Bag(design.bag, idf=factors[1:].tolist())
    vectors = bag.vectors(sample.ids(np.arange(len(sample.rows))), id_count - 1)
    norm = float(np.linalg.norm(vectors, axis=1).mean()) or 1
    return replace(bag, idf=[float(f"{factor / norm:.5g}") for factor in factors[1:]])


def encode(design: ModelConfig, splits: Splits) -> EncodedData:
    train = splits.parts["train"]
    if train.ids:
        spec, vocabulary, design = TextSpec(split="none"), dict[str, int](), replace(design, ngrams=1)
        rows = {name: part.ids.rows for name, part in splits.parts.items() if part.ids}
        id_count = design.words or 1 + max(int(row.max(initial=1)) for each in rows.values() for row in each)
        check_words(train.path, id_count)
        for part in splits.parts.values():
            part.check_ids(id_count)
    else:
        design = replace(design, tokenize=design.tokenize or default_tokenizing(train.texts))
        spec, vocabulary = build_vocabulary(design, train)
        whole, id_count = Tokenizer(spec, vocabulary).all_ids, max(vocabulary.values()) + 1
        rows = {name: list(map(whole, part.texts)) for name, part in splits.parts.items()}
    any_length = design.mask or design.counts_words
    padding = "post" if any_length else design.padding or "pre"
    length, truncating = _length(design, rows["train"]), "post" if design.counts_words else design.truncating
    design = replace(design, words=id_count, length=length, padding=padding, truncating=truncating)
    spec = replace(spec, length=length, padding=padding, truncating=truncating)
    parts = {
        name: Encoded(spec, rows[name], np.asarray(output_indices(part, splits.labels)), any_length)
        for name, part in splits.parts.items()
    }
    words = ImportedTokenizer(spec, vocabulary, _bag(design, rows["train"], id_count), labels=splits.labels)
    return EncodedData(design, words, parts)
