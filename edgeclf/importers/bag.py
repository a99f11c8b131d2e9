"""Bag-of-words inputs: the feature vector that such a model needs, computed from a text's token ids."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgeclf.network.bags import MIN_NORM_SUM
from edgeclf.network.layers import Counting, Norm
from edgeclf.runtime.arrays import Array

# A bag-of-words model is trained on whole texts, so its sequence length only has to be long enough for them.
MIN_BAG_LENGTH = 256


@dataclass(frozen=True)
class Bag:
    """The settings that convert token ids to a bag-of-words vector."""

    mode: Counting = "count"
    first_id: int = 1  # the token id of feature 0, which is always zero if this is the padding id
    idf: list[float] | None = None  # one weight per feature
    normalized: bool = False  # whether the weighted vector is divided by its norm
    norm: Norm = "l2"

    def as_json(self) -> dict[str, Any]:
        """Return the settings, without the defaults of those that older versions do not know."""
        newer = (("normalized", False), ("norm", "l2"))
        return dict(pair for pair in asdict(self).items() if pair not in newer)

    def factors(self, columns: int) -> Array:
        """Return each feature's IDF weight, or ones if there are no IDF weights."""
        idf = [1.0] * columns if self.idf is None else self.idf[:columns]
        return np.pad(np.array(idf, np.float32), (0, columns - len(idf)))

    def norm_factors(self, columns: int) -> "Array | None":
        """Return a column with each token id's factor in the norm, or None if there is no norm."""
        return np.pad(abs(self.factors(columns)), (self.first_id, 0))[:, None] if self.normalized else None

    def vectors(self, ids: Any, columns: int) -> Any:
        """Return the bag-of-words vectors for a batch of ids, as a TensorFlow tensor `[batch, columns]`."""
        from edgeclf.importers.frameworks import tf

        batch, is_token = tf.shape(ids)[0], tf.cast(tf.minimum(ids, 1), tf.float32)
        indices = tf.stack([tf.range(batch)[:, None] + tf.zeros_like(ids), ids], -1)
        counts = tf.scatter_nd(indices, is_token, [batch, columns + self.first_id])
        present = tf.minimum(counts, 1)
        values = {
            "binary": present,
            "count": counts,
            "tfidf": present + tf.math.log(tf.maximum(counts, 1)),
            "freq": counts / tf.maximum(tf.reduce_sum(is_token, 1, keepdims=True), 1),
        }[self.mode]
        vectors = values[:, self.first_id :] * self.factors(columns)
        if self.normalized and self.norm == "l1":
            return vectors / tf.maximum(tf.reduce_sum(tf.abs(vectors), 1, keepdims=True), MIN_NORM_SUM)
        return tf.math.l2_normalize(vectors, 1, float(MIN_NORM_SUM)) if self.normalized else vectors
