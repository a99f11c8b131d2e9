"""Builds the tokenizer and vocabulary of a new model.

The vocabulary ships in the bundle, so it must not leak the content of individual training texts.
"""

import sys
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

from edgeclf.data import Data
from edgeclf.importers.tokenizers.tokenizer_files import TOKENIZER_FILTERS
from edgeclf.importers.tokenizers.vectorizers import from_settings
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.support.writing_systems import WITHOUT_SPACES
from edgeclf.training.model_config import ModelConfig, Tokenizing

_APOSTROPHES = "'\u2019"  # deleted, so that straight and curly apostrophes give the same word
_ZERO_WIDTH_SPACES = "\u200b\ufeff"
_SUBWORD_WIDTHS = (2, 3, 4)
_SHORT_TEXT = 250  # characters on average; longer texts have enough whole words to do without subwords


@cache
def _word_separators() -> str:
    """Return ASCII's symbols, and all of Unicode's white space and punctuation."""
    found = (
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if character.isspace() or unicodedata.category(character).startswith("P")
    )
    return "".join(sorted({*found, *TOKENIZER_FILTERS, *_ZERO_WIDTH_SPACES} - {" ", *_APOSTROPHES}))


def _text_spec(tokenizing: Tokenizing) -> tuple[TextSpec, int]:
    """Return the text settings, and the first token id that is not reserved."""
    match tokenizing:
        case "words":
            return TextSpec("unicode", _APOSTROPHES, _word_separators(), unknown_id=1), 2
        case "subwords":
            return replace(_text_spec("words")[0], subwords=_SUBWORD_WIDTHS), 2
        case "characters":
            return TextSpec("unicode", split="character", unknown_id=1), 2
        case "keras-tokenizer":
            return TextSpec("unicode", filters=TOKENIZER_FILTERS), 1
        case "keras-datasets":
            return TextSpec("unicode", filters=TOKENIZER_FILTERS, unknown_id=2, start_id=1), 4
        case "text-vectorization":
            return from_settings({}, []).spec, 2


def default_tokenizing(config: ModelConfig, texts: list[str]) -> Tokenizing:
    """Choose characters for a script without spaces, subwords for a bag of short texts, and else words."""
    sample = "".join(text[:200] for text in texts[:2000])
    if 3 * len(WITHOUT_SPACES.findall(sample)) > len(sample):
        return "characters"
    return "subwords" if config.counts_words and sum(map(len, texts)) <= _SHORT_TEXT * len(texts) else "words"


def _with_symbols(spec: TextSpec, copies: list[list[str]], min_texts: int) -> TextSpec:
    """Make words of the common punctuation marks and emoji. In a short text, a "?" says much."""
    counts = Counter(
        character for texts in copies for character in set("".join(texts)) if not character.isalnum()
    )
    symbols = {
        each for each, count in counts.items() if count >= min_texts and unicodedata.category(each)[0] in "PS"
    }
    symbols -= set(spec.delete)
    filters = "".join(each for each in spec.filters if each not in symbols)
    return replace(spec, filters=filters, isolated="".join(sorted(symbols)))


def _copies(data: Data) -> list[list[str]]:
    """Group the texts that differ only in case, punctuation or spacing. A group counts as one text."""
    as_words = Tokenizer(_text_spec("words")[0], {}).words
    copies = defaultdict(list)
    for text in data.texts:
        copies["".join(as_words(text)) or text].append(text)
    return list(copies.values())


def _count_words(tokenizer: Tokenizer, copies: list[list[str]]) -> tuple[Counter[str], Counter[str]]:
    """Return how often each word is used, and in how many different texts."""
    uses: Counter[str] = Counter()
    texts_with: Counter[str] = Counter()
    for texts in copies:
        words = [word for text in texts for word in tokenizer.words(text)]
        uses.update(words)
        texts_with.update(set(words))
    return uses, texts_with


def build_vocabulary(config: ModelConfig, data: Data) -> tuple[TextSpec, dict[str, int]]:
    """Return the text settings and the token id of each word. More frequent words get lower ids."""
    assert config.tokenize
    spec, first_id = _text_spec(config.tokenize)
    spec = replace(spec, ngrams=tuple(range(1, config.ngrams + 1)))
    copies = _copies(data)
    if spec.subwords:
        spec = _with_symbols(spec, copies, config.min_texts)
    elif config.counts_words:
        spec, first_id = replace(spec, unknown_id=None, start_id=None), 1
    uses, texts_with = _count_words(Tokenizer(spec, {}), copies)
    if not uses:
        raise EdgeclfError(f"The texts of {data.path} hold no words. Check --text-column.")
    # Break ties alphabetically. In order of first occurrence, the vocabulary would spell out the texts.
    ranked = sorted(word for word, count in texts_with.items() if count >= config.min_texts)
    ranked.sort(key=uses.__getitem__, reverse=True)
    if not ranked:
        raise EdgeclfError(
            f"No word occurs in {config.min_texts} different training texts of {data.path}. Add texts, or "
            "pass --min-texts 1, which lets the bundle reveal words from individual texts."
        )
    return spec, {word: number for number, word in enumerate(ranked[: config.max_words - first_id], first_id)}
