"""Data for each task, in which a few words decide the answer."""

import numpy as np

from tests.helpers.texts import WORDS

TAGS = ("threat", "rude", "spam")  # not in sorted order


def tagged_ids(count, seed=0):
    """Return rows of ids, and their tags: tag N applies if the id N + 1 is there."""
    random = np.random.default_rng(seed)
    truth, ids = random.random((count, 3)) < 0.25, random.integers(4, WORDS, (count, 8))
    ids[:, :3] = np.where(truth, [1, 2, 3], ids[:, :3])
    return random.permuted(ids, axis=1), truth


def as_texts(ids):
    return [" ".join(f"w{number}" for number in row) for row in ids]


def tagged_rows(count, seed=0):
    """Return texts with a 0/1 column for each of `TAGS`."""
    ids, truth = tagged_ids(count, seed)
    return [(text, *row) for text, row in zip(as_texts(ids), truth.astype(int).tolist(), strict=True)]


def priced_rows(count, seed=0):
    """Return texts with a price, which is far from 0 and has a large unit."""
    ids, truth = tagged_ids(count, seed)
    prices = 5000 + truth @ [1000, 2000, -500] + np.random.default_rng(seed).normal(0, 100, count)
    return list(zip(as_texts(ids), prices.round(2).tolist(), strict=True))
