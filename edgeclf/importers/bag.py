"""Bag-of-words inputs: the vector of numbers that such a model takes, from the ids of a text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.network.layers import Counting
from edgeclf.runtime.arrays import Array

# A bag of words is trained on whole texts, so its fixed length only has to be room enough for them.
MIN_BAG_LENGTH = 256


@dataclass(frozen=True)
class Bag:
    mode: Counting = "count"
    first_id: int = 1  # the id of column 0. If that is the padding id, the column is always zero.
    idf: list[float] | None = None  # a factor for each column

    def factors(self, columns: int) -> Array:
        idf = [1.0] * columns if self.idf is None else self.idf[:columns]
        return np.pad(np.array(idf, np.float32), (0, columns - len(idf)))

    def vectors(self, ids: Any, columns: int) -> Any:
        """In TensorFlow: `[batch, columns]`."""
        from edgeclf.importers.frameworks import tf

        batch, real = tf.shape(ids)[0], tf.cast(tf.minimum(ids, 1), tf.float32)
        places = tf.stack([tf.range(batch)[:, None] + tf.zeros_like(ids), ids], -1)
        counts = tf.scatter_nd(places, real, [batch, columns + self.first_id])
        present = tf.minimum(counts, 1)
        values = {
            "binary": present,
            "count": counts,
            "tfidf": present + tf.math.log(tf.maximum(counts, 1)),
            "freq": counts / tf.maximum(tf.reduce_sum(real, 1, keepdims=True), 1),
        }[self.mode]
        return values[:, self.first_id :] * self.factors(columns)
