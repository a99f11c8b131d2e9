"""Keras's three ways from text to ids, each as a TextSpec and a vocabulary."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError, brief
from edgeclf.runtime.tokenizer import TextSpec

TOKENIZER_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_PUNCTUATION = "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~'"

Words = tuple[TextSpec, dict[str, int]]


@dataclass(frozen=True)
class Offsets:
    """How `keras.datasets.imdb` turns a word's rank into an id."""

    index_from: int | None = None
    start_id: int | None = None
    oov_id: int | None = None


def from_vectorizer(layer: Any) -> Words:
    config = layer.get_config()
    standardize, split = config["standardize"], config["split"]
    if (
        not isinstance(standardize, str | None)
        or split not in ("whitespace", "character")
        or config["ngrams"]
    ):
        raise EdgeclfError(
            f"Layer {layer.name!r} (TextVectorization) must use a built-in standardize, "
            "split on whitespace or characters, and have no n-grams."
        )
    spec = TextSpec(
        lower="ascii" if "lower" in (standardize or "") else "none",
        delete=_PUNCTUATION if "punctuation" in (standardize or "") else "",
        split=split,
        unknown_id=1,
        padding="post",
        truncating="post",
    )
    # As bytes: get_vocabulary() goes through a NumPy string array, which drops trailing NULs.
    words, ids = (part.numpy().tolist() for part in layer._lookup_layer.lookup_table.export())
    if not words:
        raise EdgeclfError(
            f"Layer {layer.name!r} (TextVectorization) has no vocabulary: it was never adapted."
        )
    return spec, {word.decode(): index for index, word in sorted(zip(ids, words, strict=True))}


def read_tokenizer(path: Path, offsets: Offsets, id_count: int) -> Words:
    """A `Tokenizer.to_json()` file or a word index, for an embedding of `id_count` rows."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, str):  # json.dump(tokenizer.to_json(), file), as tutorials have it
            content = json.loads(content)
        if content.get("class_name") == "Tokenizer":
            if offsets != Offsets():
                raise EdgeclfError(
                    f"{path} has its own ids: leave out --index-from, --start-id and --oov-id."
                )
            spec, vocabulary = _from_tokenizer(content["config"])
        else:
            spec, vocabulary = _from_word_index(path, _checked(content), offsets, id_count)
    except OSError as error:
        raise EdgeclfError(f"Cannot read the tokenizer {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise EdgeclfError(
            f"{path} is neither a Tokenizer.to_json() file nor a JSON word index: {brief(error)}"
        ) from None
    ids = [*vocabulary.values(), spec.unknown_id or 0, spec.start_id or 0]
    if min(ids) < 0 or max(ids) >= id_count:
        raise EdgeclfError(
            f"{path} gives ids from {min(ids)} to {max(ids)}, but the model's embedding has {id_count} rows. "
            "Is it the tokenizer that the model was trained with?"
        )
    return spec, vocabulary


def _checked(index: dict[str, Any]) -> dict[str, int]:
    if not index or any(type(number) is not int for number in index.values()):
        raise ValueError("it has no words" if not index else "some values are not whole numbers")
    return index


def _from_tokenizer(config: dict[str, Any]) -> Words:
    index = _checked(json.loads(config["word_index"]))
    spec = TextSpec(lower="unicode" if config["lower"] else "none", unknown_id=index.get(config["oov_token"]))
    if config["char_level"]:
        spec = replace(spec, split="character")
    else:
        spec = replace(spec, filters=config["filters"], separator=config["split"])
    # The index holds every word that was seen; num_words applies only when encoding.
    limit = config["num_words"]
    return spec, {word: number for word, number in index.items() if not limit or number < limit}


def _from_word_index(path: Path, index: dict[str, int], offsets: Offsets, id_count: int) -> Words:
    if offsets.index_from is None:
        raise EdgeclfError(
            f"{path} is a word index, which does not say how its numbers became ids. For keras.datasets.imdb "
            "pass --index-from 3 --start-id 1 --oov-id 2; if they are the ids, --index-from 0."
        )
    spec = TextSpec(
        "unicode", filters=TOKENIZER_FILTERS, unknown_id=offsets.oov_id, start_id=offsets.start_id
    )
    ids = {word: rank + offsets.index_from for word, rank in index.items()}
    return spec, {word: number for word, number in ids.items() if number < id_count}
