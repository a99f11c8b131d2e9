"""Augments a small data set with variations of its texts, for measuring agreement, which needs no labels."""

from collections.abc import Sequence

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

# With fewer texts than the first number, variations are added up to the second.
MIN_TEXTS_FOR_AGREEMENT, TEXTS_WITH_VARIATIONS = 1000, 2000
# With these shares of words, int8 changes about as many labels on variations as on real, unseen texts.
_REPLACED_SHARE, _DROPPED_SHARE = 0.25, 0.25


def make_variations(sequences: Sequence[Array], spec: TextSpec, count: int) -> Array:
    """Return `count` model inputs: copies of the texts with random words dropped or replaced."""
    random, pad = np.random.default_rng(0), Tokenizer(spec, {}).pad_or_truncate
    first_word = int(spec.start_id is not None)
    pool = np.concatenate([ids[first_word:] for ids in sequences])
    rows = []
    for source in np.resize(random.permutation(len(sequences)), count).tolist():
        start, words = np.split(sequences[source].copy(), [first_word])
        replaced = random.random(len(words)) < _REPLACED_SHARE
        kept = random.random(len(words)) >= _DROPPED_SHARE
        words[replaced] = random.choice(pool, replaced.sum())
        rows.append(pad(np.concatenate([start, words[kept] if kept.any() else words])))
    return np.concatenate(rows)
