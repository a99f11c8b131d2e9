"""The constants and tables that drive `templates/tokenizer.c`, from a TextSpec and its vocabulary."""

import re
from collections.abc import Mapping
from itertools import accumulate, chain

import numpy as np

from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import WHITESPACE, character_map, to_utf8
from edgeclf.writers.c.character_classes import class_table, matched_by, small_letters
from edgeclf.writers.c.hash_tables import Tables, is_short_subword, short_subword_table, word_table
from edgeclf.writers.c.program import smallest_unsigned

# What to do with a byte of the text, unless it just becomes another ASCII byte.
_SPLIT_HERE, _DELETE_BYTE, _DECODE = 0x80, 0x81, 0x82
_CHARACTER_BYTES = 4  # the most that UTF-8 needs
_UNUSED = np.zeros(1, np.uint32)


def tokenizer_tables(spec: TextSpec, vocabulary: Mapping[str, int], id_count: int) -> Tables:
    """Return the macros and the arrays, by name. A word that is dropped gets the id `id_count`."""
    entries = {word: number for word, number in vocabulary.items() if word}
    entries |= dict.fromkeys(spec.dropped, id_count)
    replacements = _replacements(spec, entries, id_count)
    entries |= {word: number for number, word in enumerate(replacements, id_count + 1)}
    separator = to_utf8(spec.separator) if spec.split in ("separator", "word") else b""
    changes = _changes(spec, _alphabet(spec, vocabulary))
    short = {word: vocabulary[word] for word in vocabulary if spec.subwords and is_short_subword(word)}
    long = {word: entries[word] for word in entries if word not in short}
    macros, arrays = word_table(long, id_count + len(replacements))
    short_macros, short_arrays = short_subword_table(short)
    macros, arrays = macros | short_macros, arrays | short_arrays
    longest = max(map(len, map(to_utf8, [*entries, *dict(spec.rewrites).values()])), default=0)
    macros["PIECE_BYTES"] = max(longest, _CHARACTER_BYTES) + 1 + len(separator)
    macros |= {
        "SPLIT_CHARACTERS": spec.split == "character",
        "SPLIT_WHITESPACE": spec.split == "whitespace",
        "SPLIT_WORDS": spec.split == "word",
        "HAS_REWRITES": bool(replacements),
        "SEPARATOR_BYTES": len(separator),
        "WIDEST_NGRAM": max(spec.ngrams),
        "WIDEST_SUBWORD": max(spec.subwords, default=0),
        "CHANGED_COUNT": len(changes),
        "SPLIT_HERE": _SPLIT_HERE,
        "DELETE_BYTE": _DELETE_BYTE,
    }
    actions = [_action(changes.get(byte, bytes([byte])), spec, separator) for byte in range(128)]
    arrays |= {
        "byte_actions": np.array(actions + [_DECODE] * 128, np.uint8),
        "changed_characters": np.array(list(changes), np.uint32),
        "change_starts": smallest_unsigned(list(accumulate(map(len, changes.values()), initial=0))),
        "changes": np.frombuffer(b"".join(changes.values()), np.uint8),
        "word_characters": class_table(matched_by(re.compile(r"\w"))) if spec.split == "word" else _UNUSED,
        "replacement_starts": smallest_unsigned([*accumulate(map(len, replacements.values()), initial=0), 0]),
        "replacements": smallest_unsigned([*chain(*replacements.values()), 0]),
        "separator": np.frombuffer(separator + b"\0", np.uint8),
        "ngram_widths": np.array(spec.ngrams, np.uint8),
        "subword_widths": np.array(spec.subwords, np.uint8),
    }
    return macros, arrays


def _replacements(spec: TextSpec, entries: Mapping[str, int], id_count: int) -> dict[str, list[int]]:
    """Return what `put_replacement` in the C reads for each rewritten word, by its key in the hash table."""
    words = {word: list(filter(None, replacement.split(" "))) for word, replacement in spec.rewrites}
    if max(spec.ngrams) > 1:
        return {f"{word} ": list(to_utf8("".join(f"{each} " for each in words[word]))) for word in words}
    unknown_id = id_count if spec.unknown_id is None else spec.unknown_id
    ids = {word: [entries.get(each, unknown_id) for each in words[word]] for word in words}
    return {word: [each for each in ids[word] if each != id_count] for word in ids}


def _alphabet(spec: TextSpec, vocabulary: Mapping[str, int]) -> set[str]:
    """Return the characters that the tokenizer tells apart. Any other only makes its word unknown."""
    words = [*vocabulary, *spec.dropped, *dict(spec.rewrites)]
    return set("".join([*words, spec.filters, spec.delete, spec.isolated, spec.separator]))


def needs_final_sigma(spec: TextSpec, vocabulary: Mapping[str, int]) -> bool:
    """Return whether it matters that the lower case of a sigma depends on the letters around it."""
    return spec.lower == "unicode" and not _alphabet(spec, vocabulary).isdisjoint("Σσς")


def key_bytes(macros: Mapping[str, int]) -> int:
    """Return the room that the longest n-gram needs, with the four zeros that end it."""
    for_subwords = macros["WIDEST_SUBWORD"] and 8 * macros["WIDEST_SUBWORD"] + 8
    return max(macros["WIDEST_NGRAM"] * (macros["PIECE_BYTES"] + 1), for_subwords) + 4


def _changes(spec: TextSpec, alphabet: set[str]) -> dict[int, bytes]:
    """Return what lower-casing, deleting and filtering make of each character that they change, in order.

    Lower-casing is left out where neither case is in the `alphabet`, since the word is unknown either way.
    """
    mapping = character_map(spec)
    changes = dict(mapping)
    for code, lower in small_letters().items() if spec.lower == "unicode" and not spec.normalizes else ():
        if lower.isascii() or len(lower) > 1 or {lower, chr(code)} & alphabet:
            changes[code] = re.sub(r"\W", " ", lower) if spec.split == "word" else lower.translate(mapping)
    return {code: to_utf8(changes[code]) for code in sorted(changes)}


def _action(result: bytes, spec: TextSpec, separator: bytes) -> int:
    """Return the shortcut for an ASCII character that turns into `result`, or _DECODE if there is none."""
    if not result:
        return _DELETE_BYTE
    if len(result) > 1 or (len(separator) > 1 and result[0] == separator[-1]):
        return _DECODE
    splits = result in WHITESPACE if spec.split == "whitespace" else result == separator
    return _SPLIT_HERE if splits else result[0]
