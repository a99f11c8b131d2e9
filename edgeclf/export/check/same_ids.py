"""Checks that the bundle's tokenizer gives the same token ids as Keras."""

from collections.abc import Sequence

import numpy as np

from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.keras_ids import keras_ids
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.runtime.tokenizer import Tokenizer

_SHOWN_TEXTS, _SHOWN_WORDS = 3, 4


def check_same_ids(texts: Sequence[str], source: str, model: KerasModel, imported: ImportedTokenizer) -> bool:
    """Raise an error if any token ids differ. Return False if there is no Keras tokenizer to compare with.

    `source` describes the texts in the error message.
    """
    texts = [text.encode(errors="replace").decode() for text in texts]  # TensorFlow rejects lone surrogates
    expected = keras_ids(texts, model, imported)
    if expected is None:
        return False
    tokenizer = Tokenizer(imported.spec, imported.vocabulary)
    kept = slice(model.length if model.vectorizer is not None else None)  # TextVectorization truncates
    in_order = np.sort if imported.scikit_learn_settings else np.asarray  # a vector of counts has no order
    differing = [
        (text, theirs, ours)
        for text, theirs in zip(texts, expected, strict=True)
        if not np.array_equal(theirs, ours := in_order(tokenizer.all_ids(text)[kept]))
    ]
    if not differing:
        return True
    lines = [f"The bundle and Keras give different ids for {len(differing):,} of {len(texts):,} {source}:"]
    lines += [_difference(*each, tokenizer, imported) for each in differing[:_SHOWN_TEXTS]]
    if model.standardize:
        lines.append(f"Change the rules in [export.cleaning] so that they do what {model.standardize} does.")
    else:
        lines.append("Declare the preprocessing under [export.cleaning], or pass --ids-only.")
    raise EdgeclfError("\n".join(lines))


def _difference(
    text: str, theirs: Array, ours: Array, tokenizer: Tokenizer, imported: ImportedTokenizer
) -> str:
    """Return a line that shows the first words at which the two tokenizers differ on a text."""
    shared = min(len(theirs), len(ours))
    first = int(np.append(theirs[:shared] != ours[:shared], True).argmax())
    shown = slice(first, first + _SHOWN_WORDS)
    word_of = {number: word for word, number in imported.vocabulary.items()}
    keeps_unknown = imported.spec.unknown_id is not None
    our_words = [word for word in tokenizer.words(text) if keeps_unknown or word in imported.vocabulary]
    their_words = [word_of.get(number, "[UNK]") for number in theirs[shown].tolist()]
    return (
        f"  {shortened(text)!r}: from word {first + 1} on, Keras has {their_words} "
        f"and the bundle has {[shortened(word, 40) for word in our_words[shown]]}"
    )
