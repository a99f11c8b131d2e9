"""Tokenization with Keras's or scikit-learn's own code, which gives the export check its reference ids."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.normalization import normalizing_steps
from edgeclf.support.attributes import replaced_attribute

_TEXTS_PER_BATCH = 250


class _Tokenized(BaseException):
    """Carries the token ids out of a model call. It is no Exception, because Keras would wrap one."""


def keras_ids(texts: Sequence[str], model: KerasModel, words: ImportedTokenizer) -> "list[Array] | None":
    """Return each text's token ids without padding, or None if training's tokenizer cannot be run."""
    if model.lacks_standardize:
        return None
    if words.spec.cleaning and not model.standardize:  # training cleaned its texts before tokenizing
        texts = list(map(words.spec.cleaning.compiled(), texts))
    if words.spec.longest_match:  # in place of the segmenter that training used
        steps = normalizing_steps(replace(words.spec, cleaning=None), words.vocabulary)
        texts = [reduce(lambda text, step: step(text), steps, text) for text in texts]
    if words.scikit_learn_settings is not None:
        return _counted_by_scikit_learn(texts, words.scikit_learn_settings)
    batches = [texts[at : at + _TEXTS_PER_BATCH] for at in range(0, len(texts), _TEXTS_PER_BATCH)]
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


def _counted_by_scikit_learn(texts: Sequence[str], settings: dict[str, Any]) -> list[Array]:
    """Return the ids of each text's features in ascending order, each as often as the text has it."""
    from sklearn.feature_extraction.text import CountVectorizer

    with warnings.catch_warnings(action="ignore"):  # about settings that the user's training had as well
        counts = CountVectorizer(**settings).transform(texts)
    return [np.repeat(row.indices + 1, row.data).astype(np.int32) for row in counts]


def _unpadded(batch: Any) -> list[Array]:
    return [row[row != 0].astype(np.int32) for row in np.asarray(batch)]


def _through_the_model(texts: Sequence[str], model: KerasModel, words: ImportedTokenizer) -> list[Array]:
    """Tokenize by calling the whole model, to include any preprocessing before its TextVectorization."""
    layer, real_call = model.vectorizer, model.vectorizer.call

    def tokenize(strings: Any) -> None:
        if model.bag is None:
            raise _Tokenized(_unpadded(real_call(strings)))
        tokens = layer._preprocess(strings).to_list()
        rows = [[words.vocabulary.get(each.decode(errors="replace"), 1) for each in row] for row in tokens]
        raise _Tokenized([np.array(row, np.int32) for row in rows])

    try:
        with model.portable(), replaced_attribute(layer, "call", tokenize):
            model.model(tf.reshape(tf.constant(texts, tf.string), model.text_shape(len(texts))))
    except _Tokenized as done:
        return list(done.args[0])
    raise ValueError(f"it never calls its layer {layer.name!r}")
