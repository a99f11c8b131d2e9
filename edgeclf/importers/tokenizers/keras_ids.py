"""Keras's own code from text to ids, which is where the reference of the check starts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.arrays import Array
from edgeclf.support.attributes import replaced_attribute

_TEXTS_AT_ONCE = 250


class _Tokenized(BaseException):
    """Ends the model's call at its tokenizer. Keras would wrap an Exception in its own."""


def keras_ids(texts: Sequence[str], model: KerasModel, words: ImportedTokenizer) -> "list[Array] | None":
    """Return each text's ids without padding, or None where training's text step is not at hand."""
    if model.lacks_standardize:
        return None
    if words.spec.cleaning and not model.standardize:  # the rules say what training did before the tokenizer
        texts = list(map(words.spec.cleaning.compiled(), texts))
    batches = [texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE)]
    with model.running():
        if model.vectorizer is not None:
            return [ids for batch in batches for ids in _through_the_model(batch, model, words)]
        if words.tokenizer_settings is not None:
            tokenizer = tf.keras.preprocessing.text.Tokenizer()
            vars(tokenizer).update(words.tokenizer_settings)
            return [np.array(ids, np.int32) for ids in tokenizer.texts_to_sequences(texts)]
        if words.vectorizer_settings is not None:
            vocabulary = sorted(words.vocabulary, key=words.vocabulary.__getitem__)
            layer = keras.layers.TextVectorization(**words.vectorizer_settings, vocabulary=vocabulary)
            return [ids for batch in batches for ids in _unpadded(layer(tf.constant(batch)))]
    return None


def _unpadded(batch: Any) -> list[Array]:
    return [row[row != 0].astype(np.int32) for row in np.asarray(batch)]


def _through_the_model(texts: Sequence[str], model: KerasModel, words: ImportedTokenizer) -> list[Array]:
    """Call the whole model, so that whatever it does to a text before the layer counts too."""
    layer, real_call = model.vectorizer, model.vectorizer.call

    def tokenize(strings: Any) -> None:
        if model.bag is None:
            raise _Tokenized(_unpadded(real_call(strings)))
        pieces = layer._preprocess(strings).to_list()
        rows = [[words.vocabulary.get(each.decode(errors="replace"), 1) for each in row] for row in pieces]
        raise _Tokenized([np.array(row, np.int32) for row in rows])

    try:
        with model.portable(), replaced_attribute(layer, "call", tokenize):
            model.model(tf.reshape(tf.constant(texts, tf.string), model.text_shape(len(texts))))
    except _Tokenized as done:
        return list(done.args[0])
    raise ValueError(f"it never calls its layer {layer.name!r}")
