"""More texts to judge agreement on, where the data has too few. Agreement needs no labels."""

from collections.abc import Sequence

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

ENOUGH_TEXTS, TEXTS_WITH_VARIATIONS = 1000, 2000
_REPLACED_SHARE = 0.2


def vary(whole_ids: Sequence[Array], spec: TextSpec, count: int) -> Array:
    """Return `count` model inputs: the texts in turn, with some words replaced by words of the others."""
    random, fit = np.random.default_rng(0), Tokenizer(spec, {}).fit
    first_word = int(spec.start_id is not None)
    pool = np.concatenate([ids[first_word:] for ids in whole_ids])
    rows = []
    for source in np.resize(random.permutation(len(whole_ids)), count).tolist():
        ids = whole_ids[source].copy()
        replaced = first_word + np.flatnonzero(random.random(len(ids[first_word:])) < _REPLACED_SHARE)
        if len(ids) > first_word and not len(replaced):
            replaced = random.integers(first_word, len(ids), 1)
        ids[replaced] = random.choice(pool, len(replaced))
        rows.append(fit(ids))
    return np.concatenate(rows)
