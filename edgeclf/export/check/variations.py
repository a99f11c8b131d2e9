"""More texts to judge agreement on, where the data has too few. Agreement needs no labels."""

from collections.abc import Sequence

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

ENOUGH_TEXTS, TEXTS_WITH_VARIATIONS = 1000, 2000
# With these shares, int8 changes about as many labels of variations as of texts that the model never saw.
_REPLACED_SHARE, _DROPPED_SHARE = 0.25, 0.25


def vary(whole_ids: Sequence[Array], spec: TextSpec, count: int) -> Array:
    """Return `count` model inputs: the texts in turn, with words dropped or taken from the other texts."""
    random, fit = np.random.default_rng(0), Tokenizer(spec, {}).pad_or_truncate
    first_word = int(spec.start_id is not None)
    pool = np.concatenate([ids[first_word:] for ids in whole_ids])
    rows = []
    for source in np.resize(random.permutation(len(whole_ids)), count).tolist():
        start, words = np.split(whole_ids[source].copy(), [first_word])
        replaced, kept = (
            random.random(len(words)) < _REPLACED_SHARE,
            random.random(len(words)) >= _DROPPED_SHARE,
        )
        words[replaced] = random.choice(pool, replaced.sum())
        rows.append(fit(np.concatenate([start, words[kept] if kept.any() else words])))
    return np.concatenate(rows)
