"""Import of scikit-learn's CountVectorizer and TfidfVectorizer, from the stubs of their pickles."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.containers.stubs import (
    StoredPipeline,
    StoredVectorizer,
    StoredWeighting,
    Stub,
    as_text,
    nested,
    plain,
)
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.word_files import as_index
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.subwords import SUBWORD_MARK
from edgeclf.runtime.text_spec import MAX_NGRAM, TextSpec

_DEFAULT_PATTERNS = (r"(?u)\b\w\w+\b", r"\b\w\w+\b")
_CHOICES = {
    "analyzer": ("word", "char", "char_wb"),
    "strip_accents": (None, "ascii", "unicode"),
    "norm": (None, "l1", "l2"),
}
_ANALYZER_SETTINGS = ("analyzer", "lowercase", "strip_accents", "ngram_range", "stop_words")


def steps_among(parts: Iterable[Any]) -> list[Stub]:
    """Return the vectorizers and TfidfTransformers among the parts of a pickle, also inside a Pipeline."""
    found: list[Stub] = []
    for part in parts:
        steps = nested(part.fields["steps"]) if isinstance(part, StoredPipeline) else [part]
        found += [each for each in steps if isinstance(each, StoredVectorizer | StoredWeighting)]
    return found


def from_steps(path: Path, steps: list[Stub], features: int | None) -> ImportedTokenizer:
    """Import a vectorizer and any TfidfTransformer after it, for a model with this many input features."""
    kinds = sorted(each.name for each in steps)
    if kinds not in (["CountVectorizer"], ["TfidfVectorizer"], ["CountVectorizer", "TfidfTransformer"]):
        raise EdgeclfError(
            f"{path} holds {' and '.join(kinds[:3])}. Save one TfidfVectorizer, or one CountVectorizer "
            "together with any TfidfTransformer that follows it."
        )
    vectorizer, *after = sorted(steps, key=lambda each: isinstance(each, StoredWeighting))
    source = f"The {vectorizer.name} in {path}"
    settings = {name: as_text(value) for name, value in vectorizer.fields.items()}
    index = as_index(settings.get("vocabulary_") or settings.get("vocabulary"))
    weighting = after[0] if after else settings.get("_tfidf")
    if not index or (vectorizer.name == "TfidfVectorizer" and not weighting):
        raise EdgeclfError(f"{source} was never fitted. Save it after fit() or fit_transform().")
    settings |= {name: as_text(value) for name, value in weighting.fields.items()} if weighting else {}
    _check_settings(source, settings)
    if features is not None and features != len(index):
        raise EdgeclfError(
            f"{source} gives {len(index):,} features, but the model's input has {features:,}. "
            "Use the vectorizer that the model was trained with."
        )
    stop_words = _stop_words(settings)
    spec, vocabulary = _text_settings(settings, stop_words, index)
    reference = {name: settings[name] for name in _ANALYZER_SETTINGS} | {"vocabulary": index}
    return ImportedTokenizer(
        replace(spec, padding="post", truncating="post"),
        vocabulary,
        _bag(settings, len(index)),
        first_id=1,
        has_known_sides=True,
        seen_words=frozenset([*vocabulary, *stop_words]),
        scikit_learn_settings=reference | {"stop_words": stop_words or None},
    )


def _check_settings(source: str, settings: dict[str, Any]) -> None:
    """Raise an error that names the first setting that a bundle cannot follow."""
    for name, choices in _CHOICES.items():
        if settings.get(name) not in choices:
            allowed = ", ".join(map(repr, choices))
            raise EdgeclfError(f"{source} has an unsupported {name}. Train it with one of {allowed}.")
    pattern = settings["token_pattern"]
    if settings["analyzer"] == "word" and pattern not in _DEFAULT_PATTERNS:
        raise EdgeclfError(
            f"{source} has token_pattern={str(pattern)[:60]!r}, but only the default is supported. Train it "
            "with the default, and make any change to the texts before it, as [export.cleaning] can."
        )
    if not 1 <= settings["ngram_range"][0] <= settings["ngram_range"][1] <= MAX_NGRAM:
        raise EdgeclfError(f"{source} has an ngram_range outside 1 to {MAX_NGRAM}. Train it within that.")


def _stop_words(settings: dict[str, Any]) -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = plain(settings["stop_words"]) if settings["analyzer"] == "word" else None
    return sorted(ENGLISH_STOP_WORDS if words == "english" else set(map(as_text, words or ())))


def _text_settings(
    settings: dict[str, Any], stop_words: list[str], index: dict[str, int]
) -> tuple[TextSpec, dict[str, int]]:
    """Return the spec and the vocabulary that find the analyzer's features. Feature 0 has the id 1."""
    spec = TextSpec(
        "unicode" if settings["lowercase"] else "none", accents=settings["strip_accents"] or "keep"
    )
    shortest, longest = settings["ngram_range"]
    widths, ids = tuple(range(shortest, longest + 1)), {term: column + 1 for term, column in index.items()}
    if settings["analyzer"] == "char":
        spec = replace(spec, split="character", ngrams=widths, collapse_spaces=True)
        return spec, {" ".join(term): number for term, number in ids.items()}
    if settings["analyzer"] == "char_wb":
        white_space = "".join(each for each in map(chr, range(sys.maxunicode)) if each.isspace())
        # A word that is shorter than the shortest n-gram, with its two spaces, is one feature as a whole.
        words = {term[1:-1]: ids[term] for term in ids if len(term) < shortest and term[0] == term[-1] == " "}
        subwords = {SUBWORD_MARK + term: number for term, number in ids.items()}
        return replace(spec, filters=white_space, subwords=widths), subwords | words
    spec = replace(spec, split="word", ngrams=widths)
    if longest == 1:
        kept = ids.keys() - stop_words
        return spec, {term: number for term, number in ids.items() if term in kept}
    # Stop words go before the n-grams are formed. One that the token pattern cannot find has no effect.
    return replace(
        spec, rewrites=tuple((word, "") for word in stop_words if re.fullmatch(r"\w\w+", word))
    ), ids


def _bag(settings: dict[str, Any], features: int) -> Bag:
    idf = None
    if settings.get("use_idf"):
        diagonal = settings.get("_idf_diag")
        idf = list(map(float, plain(diagonal.fields["data"] if diagonal else settings["idf_"])))
        if len(idf) != features:
            raise ValueError(f"it has {features:,} words, but {len(idf):,} IDF weights")
    bag = Bag(
        "binary" if settings["binary"] else "tfidf" if settings.get("sublinear_tf") else "count", 1, idf
    )
    return replace(bag, normalized=True, norm=settings["norm"]) if settings.get("norm") else bag
