"""Tokenizer files: a Keras Tokenizer, a TextVectorization layer, a vectorizer, or a plain vocabulary."""

import json
import math
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from edgeclf.importers.containers.stubs import StoredTokenizer, as_text, nested, plain
from edgeclf.importers.options import VocabularyOptions
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.scikit_learn import from_steps, steps_among
from edgeclf.importers.tokenizers.text_file import from_text_file
from edgeclf.importers.tokenizers.training_run import is_text_file
from edgeclf.importers.tokenizers.vectorizers import BUILT_IN_STANDARDIZE, from_settings, from_vocabulary
from edgeclf.importers.tokenizers.word_files import as_index, read_word_file, refuse_sets
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.support.errors import MALFORMED_CONTENT, reported_as
from edgeclf.support.limits import check_words

TOKENIZER_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'

_UNKNOWN = re.compile(r"(?i:[<\[_]+(unk|oov|unknown)[>\]_]*)|UNK|OOV")
_PADDING = re.compile(r"(?i:[<\[_]+pad(ding)?[>\]_]*)|PAD|")
_SPECIAL = re.compile(r"[<\[_].+[>\]_]|UNK|OOV|PAD|")
_CAPITALIZED_SHARE = 0.02  # with more capitalized words than this, lower-casing cannot be assumed


def read_tokenizer(
    path: Path, options: VocabularyOptions, rows: int, is_bag: bool = False
) -> ImportedTokenizer:
    """Read the tokenizer for a model with `rows` embedding rows, or that many bag-of-words features."""
    fix = "Pass the model's Tokenizer, word index or word list with --tokenizer."
    with reported_as(f"{path} holds no usable tokenizer", fix, MALFORMED_CONTENT):
        words = _read(path, options, rows, is_bag)
    check_words(path, len(words.vocabulary))
    check_fit(str(path), words, rows, is_bag)
    return words


def check_fit(source: str, words: ImportedTokenizer, rows: int, is_bag: bool) -> None:
    """Raise if the tokenizer's token ids or output mode do not fit the model's input."""
    ids = [*words.vocabulary.values(), words.spec.unknown_id or 0, words.spec.start_id or 0]
    if min(ids) < 0 or max(ids) >= rows + is_bag * words.first_id:
        capacity = f"input has {rows} features" if is_bag else f"embedding has {rows} rows"
        raise EdgeclfError(
            f"{source} gives ids from {min(ids)} to {max(ids)}, but the model's {capacity}. "
            "Use the tokenizer that the model was trained with."
        )
    if words.bag and not is_bag:
        raise EdgeclfError(f"{source} outputs word counts, but the model needs token ids. Check --tokenizer.")


def _is_model(path: Path) -> bool:
    """Return whether the path is a SavedModel folder or a .keras archive, and so no .npz file."""
    if not zipfile.is_zipfile(path):
        return path.is_dir()
    with zipfile.ZipFile(path) as file:
        return file.infolist()[0].header_offset == 0 and not file.namelist()[0].endswith(".npy")


def _read(path: Path, options: VocabularyOptions, rows: int, is_bag: bool) -> ImportedTokenizer:
    if _is_model(path):
        from edgeclf.importers.models.model_files import read_model

        saved = read_model(path)
        (layer,) = saved.layers("TextVectorization") or _fail("it is a model without TextVectorization")
        content: Any = {"config": layer, "weights": [saved.vocabulary or layer["vocabulary"], saved.idf]}
    else:
        content = read_word_file(path)
    if is_text_file(content):
        options.refuse_for(path)
        return from_text_file(path, content)
    # The tokenizer may be stored in a dict or tuple with other things, such as the labels and the length.
    parts = tuple(nested(content))
    if steps := steps_among(parts):
        options.refuse_for(path)
        return from_steps(path, steps, rows if is_bag else None)
    tokenizer = next((each for each in parts if isinstance(each, StoredTokenizer)), None)
    config: Any = content.get("config") if isinstance(content, dict) else None
    if tokenizer or isinstance(config, dict):
        options.refuse_for(path)
        if tokenizer:
            return _from_tokenizer(tokenizer.fields)
        if content.get("class_name") == "Tokenizer":
            encoded = config.keys() & {"word_index", "index_docs"}  # these values are JSON strings
            return _from_tokenizer(config | {key: json.loads(config[key]) for key in encoded})
        return _from_pickled_vectorizer(path, content)
    index = as_index(content) or _largest_index(path, parts)
    # Recognize a TextVectorization's get_vocabulary(). Its first entry is empty, which a file may have lost.
    first = list(index)[:2]
    lacks_padding = first[0] == "[UNK]" and (is_bag or len(index) == rows - 1)
    if (first == ["", "[UNK]"] or lacks_padding) and not options.given:
        return from_vocabulary(list(index))
    return _from_index(path, index, options, rows, is_bag)


def _largest_index(path: Path, parts: tuple[Any, ...]) -> dict[str, int]:
    """Return the largest word index among `parts`. Ties go to a dict, and then to the later part."""
    ranked = sorted(parts, key=lambda part: (len(as_index(part) or ()), isinstance(part, dict)))
    if not as_index(ranked[-1]):
        refuse_sets(path, parts)
    return as_index(ranked[-1]) or _fail("it has no words with integer ids")


def _fail(cause: str) -> Any:
    """Raise ValueError from inside an expression."""
    raise ValueError(cause)


def _from_pickled_vectorizer(path: Path, content: dict[str, Any]) -> ImportedTokenizer:
    """Import a dict of a TextVectorization's `config` and either its `weights` or its `vocabulary`."""
    config, weights = content["config"], [plain(each) for each in content.get("weights") or ()]
    if config["standardize"] not in BUILT_IN_STANDARDIZE:
        raise EdgeclfError(
            f"{path} has a custom standardize function. Pass its get_vocabulary() as a text file with "
            "--split whitespace --case keep, and declare what the function does under [export.cleaning]."
        )
    lists = [plain(content.get("vocabulary") or content.get("vocab")), config.get("vocabulary"), *weights]
    words = next(filter(None, map(as_index, lists)), None) or _fail("its TextVectorization has no vocabulary")
    idf = None
    if config["output_mode"] in ("tf_idf", "tf-idf"):
        numbers = [each for each in weights if isinstance(each, list) and each and isinstance(each[0], float)]
        idf = numbers[0] if numbers else _fail("its TextVectorization has no idf weights")
    settings = {key: config[key] for key in ("standardize", "split", "ngrams") if key in config}
    if isinstance(settings.get("ngrams"), list):
        settings["ngrams"] = tuple(settings["ngrams"])
    return replace(from_settings(config, list(words), idf), vectorizer_settings=settings)


def _from_tokenizer(stored: dict[str, Any]) -> ImportedTokenizer:
    """Import the fields of a Keras Tokenizer. Old pickles lack the newer fields."""
    index = as_index(stored.get("word_index")) or _fail("its Tokenizer was never fitted")
    in_bytes = isinstance(next(iter(stored["word_index"])), bytes)  # Python 2 lower-cased those in ASCII only
    lower: Literal["ascii", "unicode"] = "ascii" if in_bytes else "unicode"
    unknown = as_text(stored.get("oov_token"))
    spec = TextSpec(lower=lower if stored.get("lower", True) else "none", unknown_id=index.get(unknown))
    filters, separator = as_text(stored.get("filters", TOKENIZER_FILTERS)), as_text(stored.get("split", " "))
    if not stored.get("char_level"):
        spec = replace(spec, filters="".join(filters), separator=separator)
    elif any(len(word) == 1 and word != word.lower() for word in index):
        spec = replace(spec, split="character", lower="none")  # until 2018, characters were never lower-cased
    else:
        spec = replace(spec, split="character")

    # The index holds every word that was seen; num_words applies only when encoding.
    limit = stored.get("num_words") or stored.get("nb_words") or math.inf
    vocabulary = {word: number for word, number in index.items() if number < limit}
    if spec.unknown_id is not None and "index_word" not in stored:
        # Until 2018, only unseen words were out-of-vocabulary, and words beyond num_words were dropped.
        spec = replace(spec, dropped=tuple(sorted(index.keys() - vocabulary.keys())))
    documents = {int(number): count for number, count in stored.get("index_docs", {}).items()}
    frequencies = (documents.get(number, 0) for number in range(max(vocabulary.values()) + 1))
    idf = [math.log(1 + stored.get("document_count", 0) / (1 + count)) for count in frequencies]
    settings = {
        "word_index": index,
        "num_words": None if limit == math.inf else limit,
        "oov_token": unknown,
        "char_level": bool(stored.get("char_level")),
        "lower": bool(stored.get("lower", True)),
        "filters": filters,
        "split": separator,
    }
    # The installed Tokenizer cannot be the reference for one that follows an older version's rules.
    has_old_rules = spec.dropped or spec.lower != ("unicode" if settings["lower"] else "none")
    lacks_its_oov_token = unknown is not None and spec.unknown_id is None
    return ImportedTokenizer(
        spec,
        vocabulary,
        idf=idf if documents else None,
        seen_words=frozenset(index),
        singleton_words=sum(documents.get(number) == 1 for number in vocabulary.values()),
        tokenizer_settings=None if has_old_rules or lacks_its_oov_token else settings,
    )


def _from_index(
    path: Path, index: dict[str, int], options: VocabularyOptions, rows: int, is_bag: bool
) -> ImportedTokenizer:
    """Import a plain word index, with the settings that it lacks taken from `options` or inferred."""
    offset = options.index_from
    if offset is None:
        first = [word for word, number in index.items() if number == 0]
        marks_its_ids = any(map(_PADDING.fullmatch, first) if first else map(_UNKNOWN.fullmatch, index))
        if max(index.values()) != rows - 1 and not (marks_its_ids and max(index.values()) < rows):
            raise EdgeclfError(
                f"{path} numbers its words up to {max(index.values())}, but the model accepts {rows} ids. "
                "If those numbers are the token ids, pass --index-from 0. "
                "For keras.datasets, pass --index-from 3 --start-id 1 --oov-id 2."
            )
    ids = {word: number + (offset or 0) for word, number in index.items() if number + (offset or 0) < rows}
    if not ids:
        raise EdgeclfError(f"No word of {path} has an id below the model's {rows}. Check --index-from.")
    unknown_id = options.oov_id
    if unknown_id is None:
        unknown_id = next((number for word, number in ids.items() if _UNKNOWN.fullmatch(word)), None)

    # Id 0 is padding, so if a bag of words uses feature 0, all its token ids are shifted by 1.
    shift = int(is_bag and 0 in (*ids.values(), unknown_id, options.start_id))
    spec = replace(
        splitting(path, [word for word in ids if not _SPECIAL.fullmatch(word)], options),
        unknown_id=None if unknown_id is None else unknown_id + shift,
        start_id=None if options.start_id is None else options.start_id + shift,
    )
    vocabulary = {word: number + shift for word, number in ids.items() if word}
    return ImportedTokenizer(spec, vocabulary, first_id=shift)


def splitting(path: object, words: list[str], options: VocabularyOptions) -> TextSpec:
    """Return how to split and lower-case texts, from the options or else from the vocabulary's entries."""
    split = options.split or ("characters" if words and all(len(word) == 1 for word in words) else "words")
    if split != "characters" and 2 * sum(len(word.split()) > 1 for word in words) > len(words):
        raise EdgeclfError(f"{path} has entries such as {words[-1][:40]!r}. Keep only one word per entry.")
    capitalized = [word for word in words if word != word.lower()]
    case = options.case or ("keep" if capitalized and split == "characters" else "lower")
    if case == "lower" and not options.case and len(capitalized) > _CAPITALIZED_SHARE * len(words):
        raise EdgeclfError(
            f"{path} has words with capitals, such as {capitalized[0][:40]!r}. "
            "Pass --case lower if training lower-cased its texts, or --case keep if not."
        )
    spec = TextSpec("unicode" if case == "lower" else "none")
    if split in ("words", "longest-match"):
        return replace(spec, filters=TOKENIZER_FILTERS)
    return replace(spec, split="character" if split == "characters" else "whitespace")
