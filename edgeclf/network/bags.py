"""Bags of words in primitives: as a vector of counts, or as a weighted sum of embedding rows."""

from functools import partial
from typing import TypeVar

import numpy as np

from edgeclf.network import layers
from edgeclf.network.ops import Ops
from edgeclf.runtime.arrays import Array

T = TypeVar("T")

_ONE = np.array(1, np.float32)
MIN_NORM_SUM = np.array(1e-12, np.float32)  # keeps the vector of an empty text at zero
# A sum reads only the shortest of these shares of the input that holds the whole text. For a short input,
# the branches would cost more than they save.
_PREFIX_SHARES, _SHORTEST_PREFIX = (1 / 8, 1 / 4, 1 / 2, 1), 200


def _norm(ops: Ops[T], norm: layers.Norm, terms: T) -> T:
    """Return a vector's norm from its terms: the entries for L1, and their squares for L2."""
    total = ops.binary("max", ops.reduce("sum", terms), MIN_NORM_SUM)
    return total if norm == "l1" else ops.unary("sqrt", total)


def bag_vector(ops: Ops[T], layer: layers.Bag, ids: T) -> T:
    histogram = values = ops.histogram(ids, layer.id_count)
    if layer.counting in ("binary", "tfidf"):
        values = ops.binary("min", histogram, _ONE)
    if layer.counting == "tfidf":
        values = ops.binary("add", values, ops.unary("log", ops.binary("max", histogram, _ONE)))
    vector = ops.slice(ops.flatten(values), layer.first_id, None)
    if layer.counting == "freq":
        return ops.binary("div", vector, ops.binary("max", ops.reduce("sum", histogram), _ONE))
    if layer.idf is None:
        return vector
    if layer.norm == "l1":
        terms = ops.binary("mul", values, layer.idf)
    else:
        terms = ops.binary("mul", ops.binary("mul", values, values), layer.idf**2)
    return ops.binary("div", vector, _norm(ops, layer.norm, terms))


def term_weights(counting: layers.Counting, counts: Array) -> Array:
    """Return the weight in a bag of words of a token that occurs this often, before any division."""
    if counting == "binary":
        return np.ones_like(counts)
    return np.asarray(1 + np.log(counts)) if counting == "tfidf" else counts


def _shares(rows: layers.Embedding, length: int) -> Array:
    """Return, by a token's count, the weight of each of its repeats. Padding has the count 0."""
    counts = np.arange(1, length + 1)
    return np.append(0, term_weights(rows.counting, counts) / counts).astype(np.float32)[:, None]


def weighted_sum(rows: layers.Embedding, length: int, ops: Ops[T], ids: T) -> T:
    """Sum the rows of `ids`, so that a token's repeats add up to its weight in the bag of words."""
    counts = ops.repeats(ids, rows.table.shape[0])
    shares = ops.gather(_shares(rows, length), ops.squeeze_to_int(counts))
    total = ops.weighted_rows(rows.table, ids, shares)
    if rows.idf is None:
        return total
    terms = ops.binary("mul", ops.lookup(rows.idf, ids), shares)
    if rows.norm == "l2":
        terms = ops.binary("mul", ops.binary("mul", terms, terms), counts)
    return ops.binary("div", total, _norm(ops, rows.norm, terms))


def weighted_sum_of_prefix(ops: Ops[T], rows: layers.Embedding, ids: T, length: int) -> T:
    """Return `weighted_sum`, without most of the padding. With fixed shapes, each length is a branch."""
    if length >= _SHORTEST_PREFIX and (prefix := ops.without_post_padding(ids)) is not None:
        return weighted_sum(rows, length, ops, prefix)
    sizes = [size for share in _PREFIX_SHARES if (size := round(share * length)) >= _SHORTEST_PREFIX]
    if len(sizes) < 2:
        return weighted_sum(rows, length, ops, ids)
    by_padding = np.searchsorted(sizes, length - np.arange(length)).astype(np.int32)
    padding, zeros = ops.padding_length(ids, at_end=True), np.zeros(rows.table.shape[1], np.float32)
    branches = []
    for branch, size in enumerate(sizes):
        is_other = ops.gather((by_padding != branch).astype(np.int32), padding)
        compute = partial(weighted_sum, rows, length)
        branches.append(ops.if_less(is_other, 1, ops.slice(ids, 0, size), compute, zeros))
    return ops.combine("add", branches)
