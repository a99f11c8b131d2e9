"""TextVectorization, as a layer or as its pickled settings."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import MAX_NGRAM, TextSpec

_PUNCTUATION = "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~'"
BUILT_IN_STANDARDIZE = (None, "lower_and_strip_punctuation", "lower", "strip_punctuation")
_SPECIAL = ("", "[UNK]")


def from_vectorizer(layer: Any) -> ImportedTokenizer:
    lookup = layer._lookup_layer
    # As bytes: get_vocabulary() goes through a NumPy string array, which drops trailing NULs.
    words, ids = (part.numpy().tolist() for part in lookup.lookup_table.export())
    if not words:
        raise EdgeclfError(
            f"Layer {layer.name!r} (TextVectorization) has no vocabulary: it was never adapted."
        )
    config = {key: getattr(layer, f"_{key}") for key in ("standardize", "split", "ngrams", "output_mode")}
    config["output_sequence_length"] = layer._output_sequence_length
    idf = lookup.idf_weights_const.numpy().tolist() if config["output_mode"] == "tf_idf" else None
    return from_settings(config, [word.decode() for _, word in sorted(zip(ids, words, strict=True))], idf)


def from_vocabulary(words: Sequence[str]) -> ImportedTokenizer:
    """Its entries show what the layer did to a text."""
    characters = set("".join(word for word in words if word not in _SPECIAL))
    steps = {"lower": string.ascii_uppercase, "strip_punctuation": _PUNCTUATION}
    standardize = "_and_".join(step for step, removed in steps.items() if characters.isdisjoint(removed))
    widths = sorted({word.count(" ") + 1 for word in words if word not in _SPECIAL})
    if all(len(word) == 1 for word in words if word not in _SPECIAL):
        return from_settings({"standardize": standardize, "split": "character"}, words)
    return from_settings({"standardize": standardize, "ngrams": widths}, words)


def from_settings(
    config: Mapping[str, Any], words: Sequence[str], idf: list[float] | None = None
) -> ImportedTokenizer:
    """A custom standardize function counts as none: the cleaning rules must stand in for it."""
    standardize = config.get("standardize", "lower_and_strip_punctuation")
    standardize = standardize if isinstance(standardize, str) else ""
    split, ngrams, mode = (
        config.get("split", "whitespace"),
        config.get("ngrams"),
        config.get("output_mode", "int"),
    )
    if split not in ("whitespace", "character"):
        raise EdgeclfError("The TextVectorization layer must split on whitespace or characters.")
    spec = TextSpec(
        lower="ascii" if "lower" in standardize else "none",
        delete=_PUNCTUATION if "punctuation" in standardize else "",
        split=split,
        ngrams=tuple(range(1, min(ngrams, MAX_NGRAM + 1) + 1))
        if isinstance(ngrams, int)
        else tuple(ngrams or (1,)),
        unknown_id=1,
        padding="post",
        truncating="post",
    )
    if not replace(spec, length=1).is_valid:
        raise EdgeclfError(
            f"The n-grams of a TextVectorization may have 1 to {MAX_NGRAM} words, not {ngrams}."
        )
    # A bag has no column for padding, so there the ids are the columns plus one.
    vocabulary = {
        word: index for index, word in enumerate((word for word in words if word not in _SPECIAL), 2)
    }
    # Its TF-IDF is count * idf.
    bag = None if mode == "int" else Bag("binary" if mode in ("multi_hot", "binary") else "count", 1, idf)
    return ImportedTokenizer(
        spec, vocabulary, bag, 1, fixes_sides=True, length=config.get("output_sequence_length")
    )
