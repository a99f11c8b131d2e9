"""Import of a TextVectorization, from a live layer, its settings, or its vocabulary alone."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import MAX_NGRAM, TextSpec

_PUNCTUATION = "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~'"
BUILT_IN_STANDARDIZE = (None, "lower_and_strip_punctuation", "lower", "strip_punctuation")
UNSUPPORTED_SPLIT = "has an unsupported split. Retrain with split='whitespace' or 'character'."
_SPECIAL = ("", "[UNK]")


def from_vectorizer(layer: Any) -> ImportedTokenizer:
    """Import a live TextVectorization layer."""
    lookup = layer._lookup_layer
    # Read the table as bytes, since get_vocabulary() uses a NumPy string array, which drops trailing NULs.
    words, ids = (part.numpy().tolist() for part in lookup.lookup_table.export())
    if not words:
        raise EdgeclfError(f"Layer {layer.name!r} (TextVectorization) has no vocabulary. Call its adapt().")
    config = {key: getattr(layer, f"_{key}") for key in ("standardize", "split", "ngrams", "output_mode")}
    config["output_sequence_length"] = layer._output_sequence_length
    idf = lookup.idf_weights_const.numpy().tolist() if config["output_mode"] == "tf_idf" else None
    return from_settings(config, [word.decode() for _, word in sorted(zip(ids, words, strict=True))], idf)


def from_vocabulary(words: Sequence[str]) -> ImportedTokenizer:
    """Import the result of get_vocabulary(), inferring the layer's settings from the entries."""
    tokens = [word for word in words if word not in _SPECIAL]
    characters = set("".join(tokens))
    steps = {"lower": string.ascii_uppercase, "strip_punctuation": _PUNCTUATION}
    standardize = "_and_".join(step for step, removed in steps.items() if characters.isdisjoint(removed))
    widths = sorted({token.count(" ") + 1 for token in tokens})
    if all(len(token) == 1 for token in tokens):
        return from_settings({"standardize": standardize, "split": "character"}, words)
    return from_settings({"standardize": standardize, "ngrams": widths}, words)


def from_settings(
    config: Mapping[str, Any], words: Sequence[str], idf: list[float] | None = None
) -> ImportedTokenizer:
    """Import a layer's config and vocabulary. Cleaning rules must replace a custom standardize function."""
    standardize = config.get("standardize", "lower_and_strip_punctuation")
    standardize = standardize if isinstance(standardize, str) else ""
    split, ngrams = config.get("split", "whitespace"), config.get("ngrams")
    if split not in ("whitespace", "character"):
        raise EdgeclfError(f"The TextVectorization layer {UNSUPPORTED_SPLIT}")
    widths = range(1, min(ngrams, MAX_NGRAM + 1) + 1) if isinstance(ngrams, int) else ngrams or (1,)
    spec = TextSpec(
        lower="ascii" if "lower" in standardize else "none",
        delete=_PUNCTUATION if "punctuation" in standardize else "",
        split=split,
        ngrams=tuple(widths),
        unknown_id=1,
        padding="post",
        truncating="post",
    )
    if not replace(spec, length=1).is_valid:
        raise EdgeclfError(f"The TextVectorization layer has ngrams={ngrams}. Retrain with 1 to {MAX_NGRAM}.")
    # Words start at id 2, after padding and [UNK]. A bag of words has no padding feature, so first_id is 1.
    tokens = (word for word in words if word not in _SPECIAL)
    vocabulary = {token: index for index, token in enumerate(tokens, 2)}
    mode, length = config.get("output_mode", "int"), config.get("output_sequence_length")
    # TextVectorization's TF-IDF is count * idf, so it uses the "count" mode.
    bag = None if mode == "int" else Bag("binary" if mode in ("multi_hot", "binary") else "count", 1, idf)
    return ImportedTokenizer(spec, vocabulary, bag, first_id=1, has_known_sides=True, length=length)
