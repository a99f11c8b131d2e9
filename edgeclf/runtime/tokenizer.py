"""Converts text to token ids, exactly as Keras's Tokenizer and TextVectorization do."""

import re
import struct
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count, repeat
from typing import Any, Literal, get_args

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.cleaning import Case, Cleaning
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.subwords import SUBWORD_MARK, SubwordTable, subwords
from edgeclf.runtime.word_table import WordTable

Side = Literal["pre", "post"]
Split = Literal["separator", "whitespace", "character", "none"]  # "none": the bundle accepts only token ids

_ID = struct.Struct("=i")
_INT32 = np.dtype(np.int32)
_UTF8 = ("utf-8", "surrogatepass")
WHITESPACE = b" \t\n\v\f\r"
_LONG_TEXT = 600  # for texts of more characters than this, the word table is faster than a dict
_CHARACTERS_PER_TOKEN = 10  # a generous estimate, which sets how much of a long text is read at first
MAX_LENGTH = 32_768  # tokens per text
MAX_NGRAM = 64  # words or characters per n-gram
# The settings that a manifest leaves out by default, each with the bundle format that introduced it.
_SINCE_FORMAT = {"cleaning": 2, "ngrams": 2, "dropped": 2, "isolated": 5, "subwords": 5}


@dataclass(frozen=True)
class TextSpec:
    """The settings that convert a text to token ids. docs/bundle.md gives the order of the steps."""

    lower: Case = "none"
    delete: str = ""  # characters that are removed
    filters: str = ""  # characters that are replaced by the separator
    split: Split = "separator"
    separator: str = " "
    unknown_id: int | None = None  # the out-of-vocabulary id; None drops unknown words
    start_id: int | None = None
    length: int = 0  # the sequence length; 0 until export has chosen it
    padding: Side = "pre"
    truncating: Side = "pre"
    cleaning: Cleaning | None = None
    ngrams: tuple[int, ...] = (1,)
    dropped: tuple[str, ...] = ()  # words that are skipped, and not given the out-of-vocabulary id
    isolated: str = ""  # characters that become words of their own
    subwords: tuple[int, ...] = ()  # the widths of the character n-grams within words

    @classmethod
    def from_manifest(cls, record: dict[str, Any]) -> "TextSpec":
        settings: Any = {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}
        cleaning = record.get("cleaning") and Cleaning.from_manifest(record["cleaning"])
        return cls(**settings | {"cleaning": cleaning})

    def to_manifest(self) -> tuple[dict[str, Any], int]:
        """Return the settings for manifest.json, and the lowest bundle format version that supports them."""
        defaults = {key: getattr(TextSpec, key) for key in _SINCE_FORMAT}
        record = {key: value for key, value in asdict(self).items() if (key, value) not in defaults.items()}
        return record, max(2 if self.split == "none" else 1, *(_SINCE_FORMAT.get(key, 1) for key in record))

    @property
    def is_valid(self) -> bool:
        """Whether all settings have valid types and values. Check this after reading them from a file."""
        return (
            self.lower in get_args(Case)
            and self.split in get_args(Split)
            and {self.padding, self.truncating} <= set(get_args(Side))
            and all(type(each) is str for each in (self.delete, self.filters, self.isolated, self.separator))
            and all(type(each) is str for each in self.dropped)
            and all(type(each) is int and each > 0 for each in (self.length, *self.ngrams, *self.subwords))
            and self.length <= MAX_LENGTH
            and 0 < len(self.ngrams) <= MAX_NGRAM >= max(self.ngrams)
            and max(len(self.subwords), *self.subwords, 0) <= MAX_NGRAM
            and (not self.subwords or (self.split != "character" and self.separator == SUBWORD_MARK))
            and bool(self.separator or self.split != "separator")
            and (not self.cleaning or callable(self.cleaning.compiled()))
        )

    @property
    def word_separator(self) -> str:
        """The string that joins words of the vocabulary into a text."""
        return "" if self.split == "character" else self.separator


def to_utf8(text: str) -> bytes:
    return text.encode(*_UTF8)


def character_map(spec: TextSpec) -> dict[int, str]:
    """Return one translation table that does the ASCII lower-casing, deleting, filtering and isolating."""
    replaced = dict.fromkeys(spec.filters, spec.separator) | dict.fromkeys(spec.delete, "")
    replaced |= {each: spec.separator + each + spec.separator for each in spec.isolated}
    if spec.lower != "none":
        replaced |= {small.upper(): replaced.get(small, small) for small in "abcdefghijklmnopqrstuvwxyz"}
    return {ord(old): new for old, new in replaced.items()}


def _ngrams(pieces: Sequence[Any], widths: tuple[int, ...]) -> list[Any]:
    """Return all n-grams of the first width, then all those of the next width, and so on."""
    words = list(filter(None, pieces))
    join: Any = " ".join if isinstance(pieces, str) else b" ".join
    grams: list[Any] = []
    for width in widths:
        grams += words if width == 1 else map(join, zip(*(words[at:] for at in range(width)), strict=False))
    return grams


def not_a_text(value: object) -> EdgeclfError:
    return EdgeclfError(f"A text must be a str, not {type(value).__name__}.")


def _no_tokenizer(text: str) -> str:
    raise EdgeclfError("This bundle has no tokenizer. Pass token ids to predict_ids, or an .npz to --data.")


class Tokenizer:
    """Converts texts to token ids. It works on UTF-8 bytes and packed int32, so no Python runs per word."""

    def __init__(self, spec: TextSpec, vocabulary: Mapping[str, int]) -> None:
        self.spec = spec
        self._unicode_lower = spec.lower == "unicode"
        self._by_character = spec.split == "character"
        self._separator = to_utf8(spec.separator) if spec.split == "separator" else None
        self._start = b"" if spec.start_id is None else _ID.pack(spec.start_id)
        self._unknown = repeat(b"" if spec.unknown_id is None else _ID.pack(spec.unknown_id))
        words = vocabulary if self._by_character else map(str.encode, vocabulary, *map(repeat, _UTF8))
        self._ids: dict[Any, bytes] = dict(zip(words, map(_ID.pack, vocabulary.values()), strict=True))
        self._subwords = None
        if spec.subwords:
            # If every n-gram gets an id, this much of one word fills the input, and the rest is truncated.
            is_cut = spec.length and spec.truncating == "post" and spec.unknown_id is not None
            longest = spec.length + MAX_NGRAM if is_cut else None
            self._subwords = SubwordTable(spec.subwords, vocabulary, spec.unknown_id, longest)
        self._ids[b""] = b""  # the empty pieces between two separators
        self._ids |= dict.fromkeys(spec.dropped if self._by_character else map(to_utf8, spec.dropped), b"")
        self._clean = _no_tokenizer if spec.split == "none" else spec.cleaning and spec.cleaning.compiled()
        self._ngrams = None if spec.ngrams == (1,) else spec.ngrams
        self._long_text = sys.maxsize if self._ngrams or spec.dropped or spec.subwords else _LONG_TEXT

        self._long_texts_seen = count()  # the word table is built for the second one, to start fast
        self._word_table: WordTable | None = None  # not a cached_property, whose lock is not fork-safe

        self._size = spec.length * _ID.size
        self._nothing_known = self._start + next(self._unknown) * spec.length
        self._all_unknown = self._nothing_known[len(self._start) :]
        # Cleaning rules and multi-character separators can span any split point, so they need the whole text.
        can_read_part = not self._clean and len(spec.separator) == 1
        if spec.subwords and spec.truncating == "pre":
            can_read_part = False  # the subwords come last
        self._first_read = _CHARACTERS_PER_TOKEN * spec.length + _LONG_TEXT if can_read_part else sys.maxsize
        self._pad = bytes.rjust if spec.padding == "pre" else bytes.ljust
        self._kept = slice(-self._size, None) if spec.truncating == "pre" else slice(self._size)

        # bytes.translate is many times faster than str.translate, but maps single bytes only.
        self._characters = character_map(spec)
        self._bytewise = (
            not self._by_character
            and (self._separator is None or len(self._separator) == 1)
            and all(len(to_utf8(new)) <= 1 for new in self._characters.values())
            and spec.separator.translate(self._characters) == spec.separator  # it may be translated twice
        )
        if not self._bytewise:  # str.translate is slow for each character that its table lacks
            self._characters = {code: chr(code) for code in range(128)} | self._characters
        self._non_ascii: dict[str, str] = {}
        self._non_ascii_pattern: re.Pattern[str] | None = None
        if self._bytewise:
            in_ascii = {old: new for old, new in self._characters.items() if old < 128}
            self._non_ascii = {chr(old): new for old, new in self._characters.items() if old >= 128}
            self._table = bytes(ord(in_ascii.get(byte) or chr(byte)) for byte in range(256))
            self._deleted = bytes(old for old, new in in_ascii.items() if not new)
            # For the word table, separators become zero bytes, and zero bytes become 0xFF (never in UTF-8).
            separators = self._separator or WHITESPACE
            self._zeroing = bytes.maketrans(b"\0" + separators, b"\xff" + bytes(len(separators)))
            self._table_and_zeroing = self._table.translate(self._zeroing)

    def _new_word_table(self) -> WordTable:
        words = {
            word.translate(self._zeroing): packed
            for word, packed in self._ids.items()
            if isinstance(word, bytes)
        }
        ids = {word: _ID.unpack(packed)[0] for word, packed in words.items() if word and 0 not in word}
        return WordTable(ids, self.spec.unknown_id)

    def _prepare(self, text: str) -> str:
        """Apply the cleaning rules, and the lower-casing and filtering of non-ASCII characters."""
        if not isinstance(text, str):
            raise not_a_text(text)
        if self._clean:
            text = self._clean(text)
        if text.isascii():
            return text
        if self._unicode_lower:
            text = text.lower()
        return self._filter_non_ascii(text) if self._non_ascii else text

    def _filter_non_ascii(self, text: str) -> str:
        """Filter the characters that the byte table cannot. A regex is much faster than str.translate."""
        changes = self._non_ascii
        if self._non_ascii_pattern is None:
            # re tests a class's characters above U+FFFF one by one, so they are matched as a single range.
            basic = "".join(each for each in changes if each <= "\uffff")
            self._non_ascii_pattern = re.compile(f"[{basic}\U00010000-\U0010ffff]")
        return self._non_ascii_pattern.sub(lambda found: changes.get(found[0], found[0]), text)

    def _split(self, prepared: str) -> Sequence[Any]:
        """Return the words as UTF-8, some of which may be empty, or else the characters."""
        if self._bytewise:
            encoded = prepared.encode("utf-8", "surrogatepass")
            return encoded.translate(self._table, self._deleted).split(self._separator)
        prepared = prepared.translate(self._characters)
        return prepared if self._by_character else to_utf8(prepared).split(self._separator)

    def _packed_ids(self, text: str, ngrams: tuple[int, ...] | None, is_whole: bool = True) -> bytes:
        text = self._prepare(text)
        if len(text) > self._long_text and self._bytewise and next(self._long_texts_seen):
            table = self._word_table = self._word_table or self._new_word_table()
            packed = table.packed_ids(to_utf8(text).translate(self._table_and_zeroing, self._deleted))
            if packed is not None:
                return self._start + packed
        words = self._split(text)
        packed = b"".join(map(self._ids.get, _ngrams(words, ngrams) if ngrams else words, self._unknown))
        if self._subwords and is_whole:
            packed += self._subwords.packed_ids(words)
        return self._start + packed

    def _ids_of_kept_end(self, text: str) -> bytes:
        """Tokenize only the end of a long text that truncation keeps.

        If the text needs truncating, the result is still longer than the sequence length.
        """
        size, at_end = self._first_read, self.spec.truncating == "pre"
        ngrams = self._ngrams and (self._ngrams[-1 if at_end else 0],)
        while 2 * size < len(text):
            part = text[-size:] if at_end else text[:size]
            if self._unicode_lower and "Σ" in part:  # its lower case depends on letters outside the part
                text = text.lower()
                continue
            packed = self._packed_ids(part, ngrams, is_whole=False)
            if len(packed) >= self._size + 2 * _ID.size:  # one id may come from a partial word
                return packed
            size *= 4
        return self._packed_ids(text, self._ngrams)

    def read(self, text: str) -> tuple[bytes, bool, bool]:
        """Return the model input as packed int32, whether it was truncated, and whether no word is known."""
        long = isinstance(text, str) and len(text) > self._first_read
        packed = self._ids_of_kept_end(text) if long else self._packed_ids(text, self._ngrams)
        kept = packed[self._kept]
        unknown = self._nothing_known.startswith(kept) or kept == self._all_unknown
        return self._pad(kept, self._size, b"\0"), len(packed) > self._size, unknown

    def as_rows(self, packed: bytes, rows: int = 1) -> Array:
        """Return packed token ids as a read-only int32 array of shape `[rows, length]`."""
        return np.ndarray((rows, self.spec.length), _INT32, packed)

    def words(self, text: str) -> list[str]:
        """Return the tokens that are looked up in the vocabulary: words, characters or n-grams."""
        words = self._split(self._prepare(text))
        pieces = filter(None, _ngrams(words, self._ngrams) if self._ngrams else words)
        tokens = list(pieces) if self._by_character else [each.decode(*_UTF8) for each in pieces]
        for word in words if self._subwords else ():
            tokens += map(SUBWORD_MARK.__add__, subwords(word, self.spec.subwords))
        return tokens

    def all_ids(self, text: str) -> Array:
        """Return the token ids of the whole text, neither truncated nor padded."""
        return np.frombuffer(self._packed_ids(text, self._ngrams), _INT32)

    def row(self, text: str) -> Array:
        """Return the model input for one text, as read-only int32 of shape `[1, length]`."""
        return self.as_rows(self.read(text)[0])

    def rows(self, texts: Sequence[str]) -> Array:
        """Return the model input for many texts, as read-only int32 of shape `[len(texts), length]`."""
        return self.as_rows(b"".join([self.read(text)[0] for text in texts]), len(texts))

    def pad_or_truncate(self, ids: Array) -> Array:
        """Return token ids padded or truncated to a model input of shape `[1, length]`."""
        return self.as_rows(self._pad(ids.astype(_INT32).tobytes()[self._kept], self._size, b"\0"))
