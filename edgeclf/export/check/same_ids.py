"""The first half of the check: from a text, the bundle's tokenizer must give the ids that Keras gives."""

from collections.abc import Sequence

import numpy as np

from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.keras_ids import keras_ids
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.runtime.tokenizer import Tokenizer

_SHOWN_TEXTS, _SHOWN_WORDS = 3, 4


def check_same_ids(texts: Sequence[str], source: str, model: KerasModel, words: ImportedTokenizer) -> bool:
    """Raise if any ids differ. Return False where Keras's own text step is not at hand to compare with."""
    texts = [text.encode(errors="replace").decode() for text in texts]  # TensorFlow takes no lone surrogates
    expected = keras_ids(texts, model, words)
    if expected is None:
        return False
    tokenizer = Tokenizer(words.spec, words.vocabulary)
    kept = slice(model.length if model.vectorizer is not None else None)  # the layer itself cuts
    differing = [
        (text, theirs, ours)
        for text, theirs in zip(texts, expected, strict=True)
        if not np.array_equal(theirs, ours := tokenizer.all_ids(text)[kept])
    ]
    if not differing:
        return True
    remedy = (
        f"Change the rules in [export.cleaning] so that they do what {model.standardize} does."
        if model.standardize
        else "Declare what happens before the tokenizer under [export.cleaning], or pass --ids-only."
    )
    lines = [
        f"The bundle and Keras give different ids for {len(differing):,} of {len(texts):,} {source}:",
        *(_difference(*each, tokenizer, words) for each in differing[:_SHOWN_TEXTS]),
        remedy,
    ]
    raise EdgeclfError("\n".join(lines))


def _difference(text: str, theirs: Array, ours: Array, tokenizer: Tokenizer, words: ImportedTokenizer) -> str:
    shared = min(len(theirs), len(ours))
    first = int(np.append(theirs[:shared] != ours[:shared], True).argmax())
    shown = slice(first, first + _SHOWN_WORDS)
    word_of = {number: word for word, number in words.vocabulary.items()}
    keeps_unknown = words.spec.unknown_id is not None
    our_words = [word for word in tokenizer.words(text) if keeps_unknown or word in words.vocabulary]
    their_words = [word_of.get(number, "[UNK]") for number in theirs[shown].tolist()]
    return (
        f"  {shortened(text)!r}: from word {first + 1} on, Keras has {their_words} "
        f"and the bundle has {[shortened(word, 40) for word in our_words[shown]]}"
    )
