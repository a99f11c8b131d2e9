"""Derives the text settings from the training texts alone, and encodes every split as token ids."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeclf.importers.bag import MIN_BAG_LENGTH, Bag
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.subwords import SUBWORD_MARK
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.support.limits import MAX_LENGTH, check_words
from edgeclf.tasks import Task
from edgeclf.training.model_config import ModelConfig
from edgeclf.training.splits import Splits
from edgeclf.training.vocabulary import build_vocabulary, default_tokenizing

_MAX_DEFAULT_LENGTH = 1000
_BATCHES_SORTED_TOGETHER = 30
# A word has many character n-grams, which would otherwise outweigh it. Unknown tokens count as much.
_SUBWORD_WEIGHT = 0.5


@dataclass(frozen=True)
class EncodedSplit:
    """The token ids and labels of one split."""

    spec: TextSpec
    rows: list[Array]  # the token ids of each text, neither truncated nor padded
    truth: Array  # each text's true answer
    any_length: bool  # whether the model's scores are the same with less padding

    @cached_property
    def sizes(self) -> Array:
        """The number of tokens in each text, after truncation."""
        return np.minimum([len(row) for row in self.rows], self.spec.length)

    def ids(self, rows: Array) -> Array:
        """Return these rows as one batch, padded no further than the model needs."""
        length = max(int(self.sizes[rows].max()), 1) if self.any_length else self.spec.length
        pad = Tokenizer(replace(self.spec, length=length), {}).pad_or_truncate
        return np.concatenate([pad(self.rows[row]) for row in rows])

    def batches(self, size: int, random: np.random.Generator, by_length: bool) -> Iterator[Array]:
        """Return the row numbers of each shuffled batch of one epoch.

        With `by_length`, texts of similar length share a batch, so that little padding is needed.
        """
        # Empty texts are left out of masked batches, because cuDNN rejects a fully masked row.
        order = random.permutation(np.flatnonzero(self.sizes) if by_length else len(self.rows))
        if by_length:
            pools = np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((self.sizes[order], pools))]
        return (order[at : at + size] for at in random.permutation(range(0, len(order), size)))


@dataclass(frozen=True)
class EncodedData:
    """The encoded splits, with the tokenizer that encoded them."""

    config: ModelConfig  # with the text settings filled in
    tokenizer: ImportedTokenizer
    parts: dict[str, EncodedSplit]
    task: Task


def _length(config: ModelConfig, rows: list[Array]) -> int:
    """Return the sequence length: --length, or else one that covers most of the training texts."""
    shortest = config.kernel + config.pool - 1
    if config.length and config.length < shortest:
        raise EdgeclfError(f"With this --kernel and --pool, --length must be at least {shortest}.")
    sizes = [len(row) for row in rows]
    if config.counts_words:
        return config.length or int(np.clip(np.percentile(sizes, 99.9), MIN_BAG_LENGTH, MAX_LENGTH))
    # A masked model skips its padding, so a longer sequence length slows down only the long texts.
    typical = int(np.percentile(sizes, 99 if config.mask else 95))
    return config.length or max(min(typical, _MAX_DEFAULT_LENGTH), shortest)


def _bag(config: ModelConfig, rows: list[Array], vocabulary: dict[str, int], spec: TextSpec) -> Bag | None:
    """Return the word weighting of a bag-of-words model, or None if the model has an embedding.

    TF-IDF vectors have a norm of 1, and the others have that on average. One setting then suits all data.
    """
    if config.bag is None or config.bag == "embedding":
        return None
    id_count = config.words or 0
    if config.bag == "tfidf":
        texts = np.bincount(np.concatenate([np.unique(row) for row in rows]), minlength=id_count)
        factors = np.log((1 + len(rows)) / (1 + texts)) + 1
        if spec.subwords and spec.unknown_id:
            factors[spec.unknown_id] = np.median(factors) * _SUBWORD_WEIGHT
            factors[[number for word, number in vocabulary.items() if word[0] == SUBWORD_MARK]] *= (
                _SUBWORD_WEIGHT
            )
    else:
        sample = EncodedSplit(TextSpec(length=config.length or 0), rows[:200], np.zeros(0), True)
        vectors = Bag(config.bag).vectors(sample.ids(np.arange(len(sample.rows))), id_count - 1)
        factors = np.ones(id_count) / (float(np.linalg.norm(vectors, axis=1).mean()) or 1)
    idf = [float(f"{factor:.5g}") for factor in factors[1:]]
    return Bag(config.bag, idf=idf, normalized=config.bag == "tfidf")


def encode(config: ModelConfig, splits: Splits, with_validation: bool = False) -> EncodedData:
    """Build the vocabulary, choose the sequence length and padding, and encode every split.

    With `with_validation`, the validation split counts as training texts.
    """
    train = splits.without_test if with_validation else splits.parts["train"]
    if train.ids:
        spec, vocabulary, config = TextSpec(split="none"), dict[str, int](), replace(config, ngrams=1)
        rows = {name: part.ids.rows for name, part in splits.parts.items() if part.ids}
        id_count = config.words or 1 + max(int(row.max(initial=1)) for each in rows.values() for row in each)
        check_words(train.path, id_count)
        for part in splits.parts.values():
            part.check_ids(id_count)
    else:
        config = replace(config, tokenize=config.tokenize or default_tokenizing(config, train.texts))
        spec, vocabulary = build_vocabulary(config, train)
        all_ids, id_count = Tokenizer(spec, vocabulary).all_ids, max(vocabulary.values()) + 1
        rows = {name: list(map(all_ids, part.texts)) for name, part in splits.parts.items()}
    fitted = rows["train"] + (rows["validation"] if with_validation else [])
    any_length = config.mask or config.counts_words
    padding = "post" if any_length else config.padding or "pre"
    length, truncating = _length(config, fitted), "post" if config.counts_words else config.truncating
    config = replace(config, words=id_count, length=length, padding=padding, truncating=truncating)
    spec = replace(spec, length=length, padding=padding, truncating=truncating)
    parts = {
        name: EncodedSplit(spec, rows[name], splits.truth(part), any_length)
        for name, part in splits.parts.items()
    }
    bag = _bag(config, fitted, vocabulary, spec)
    return EncodedData(
        config,
        ImportedTokenizer(spec, vocabulary, bag, labels=splits.labels),
        parts,
        splits.task.for_text(spec),
    )
