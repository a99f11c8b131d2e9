"""Converts text to token ids, exactly as Keras's tokenizers and scikit-learn's vectorizers do."""

import re
import struct
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

from edgeclf.runtime import ngrams
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.normalization import normalizing_steps
from edgeclf.runtime.subwords import SUBWORD_MARK, SubwordTable, subwords
from edgeclf.runtime.text_spec import MAX_NGRAM, TextSpec
from edgeclf.runtime.word_table import WordTable

_ID = struct.Struct("=i")
_INT32 = np.dtype(np.int32)
_UTF8 = ("utf-8", "surrogatepass")
WHITESPACE = b" \t\n\v\f\r"
_LONG_TEXT = 600  # for texts of more characters than this, the word table is faster than a dict
_CHARACTERS_PER_TOKEN = 10  # a generous estimate, which sets how much of a long text is read at first
_ASCII = "".join(map(chr, range(128)))
# Outside ASCII, a character that is no word character, or a word of its own. The class comes first for speed.
_OUTSIDE_WORDS = r"[^\x00-\x7f](?:(?<!\w)|(?<!\w.)(?!\w))"


def to_utf8(text: str) -> bytes:
    return text.encode(*_UTF8)


def character_map(spec: TextSpec) -> dict[int, str]:
    """Return one translation table that does the ASCII lower-casing, deleting, filtering and isolating."""
    filters = re.findall(r"\W", _ASCII) if spec.split == "word" else spec.filters
    replaced = dict.fromkeys(filters, spec.separator) | dict.fromkeys(spec.delete, "")
    replaced |= {each: spec.separator + each + spec.separator for each in spec.isolated}
    if spec.lower != "none" and not spec.normalizes:
        replaced |= {small.upper(): replaced.get(small, small) for small in "abcdefghijklmnopqrstuvwxyz"}
    return {ord(old): new for old, new in replaced.items()}


def not_a_text(value: object) -> EdgeclfError:
    return EdgeclfError(f"A text must be a str, not {type(value).__name__}.")


def _no_tokenizer(text: str) -> str:
    raise EdgeclfError("This bundle has no tokenizer. Pass token ids to predict_ids, or an .npz to --data.")


class Tokenizer:
    """Converts texts to token ids. It works on UTF-8 bytes and packed int32, so no Python runs per word."""

    def __init__(self, spec: TextSpec, vocabulary: Mapping[str, int]) -> None:
        self.spec = spec
        self._unicode_lower = spec.lower == "unicode" and not spec.normalizes
        self._by_character = spec.split == "character"
        self._separator = to_utf8(spec.separator) if spec.split in ("separator", "word") else None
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
        self._steps: list[Callable[[str], str]] = (
            [_no_tokenizer] if spec.split == "none" else normalizing_steps(spec, vocabulary)
        )
        self._ngrams = None if spec.ngrams == (1,) else spec.ngrams
        self._long_text = sys.maxsize if self._ngrams or spec.subwords else _LONG_TEXT

        too_short = dict.fromkeys(re.findall(r"\w", _ASCII), "") if spec.split == "word" else {}
        rewrites = too_short | dict(spec.rewrites)
        self._rewrites = {to_utf8(word): to_utf8(replacement) for word, replacement in rewrites.items()}
        self._expands = any(" " in replacement for replacement in rewrites.values())
        self._form_ngrams: Callable[[Sequence[Any], Sequence[int]], Iterable[Any]] = ngrams.joined
        if self._ngrams and (self._by_character or self._separator in (None, b" ")):
            self._ids, self._form_ngrams = (
                ngrams.keyed_by_tuples(self._ids, self._by_character),
                ngrams.as_tuples,
            )
        if not self._ngrams:  # a word then leads straight to the ids of its replacement
            self._ids |= {
                word: b"".join(map(self._ids.get, replacement.split(b" "), self._unknown))
                for word, replacement in self._rewrites.items()
            }

        self._long_texts_seen = count()  # the word table is built for the second one, to start fast
        self._word_table: WordTable | None = None  # not a cached_property, whose lock is not fork-safe

        self._size = spec.length * _ID.size
        self._nothing_known = self._start + next(self._unknown) * spec.length
        self._all_unknown = self._nothing_known[len(self._start) :]
        # Cleaning rules and multi-character separators can span any split point, so they need the whole text.
        # And the part of a word at that point could be rewritten to any number of ids.
        can_read_part = not self._steps and len(spec.separator) == 1 and not spec.rewrites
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
        ids = {word: packed for word, packed in words.items() if word and 0 not in word}
        return WordTable(ids, self.spec.unknown_id)

    def _prepare(self, text: str) -> str:
        """Apply the normalizing steps, and the lower-casing and filtering of non-ASCII characters."""
        if not isinstance(text, str):
            raise not_a_text(text)
        for step in self._steps:
            text = step(text)
        if text.isascii():
            return text
        if self._unicode_lower:
            text = text.lower()
        if self.spec.split == "word":
            return re.sub(_OUTSIDE_WORDS, self._space_unless_rewritten, text)
        return self._filter_non_ascii(text) if self._non_ascii else text

    def _space_unless_rewritten(self, found: re.Match[str]) -> str:
        return found[0] if found[0].isalnum() and to_utf8(found[0]) in self._rewrites else " "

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

    def _rewritten(self, words: Sequence[Any]) -> Sequence[Any]:
        """Return the words after any rewriting, without the empty ones."""
        if self._by_character:
            return words
        found: Any = map(self._rewrites.get, words, words) if self._rewrites else words
        return list(filter(None, b" ".join(found).split(b" ") if self._expands else found))

    def _packed_ids(self, text: str, widths: tuple[int, ...] | None, is_whole: bool = True) -> bytes:
        text = self._prepare(text)
        if len(text) > self._long_text and self._bytewise and next(self._long_texts_seen):
            table = self._word_table = self._word_table or self._new_word_table()
            packed = table.packed_ids(to_utf8(text).translate(self._table_and_zeroing, self._deleted))
            if packed is not None:
                return self._start + packed
        words = self._split(text)
        tokens = self._form_ngrams(self._rewritten(words), widths) if widths else words
        packed = b"".join(map(self._ids.get, tokens, self._unknown))
        if self._subwords and is_whole:
            packed += self._subwords.packed_ids(words)
        return self._start + packed

    def _ids_of_kept_end(self, text: str) -> bytes:
        """Tokenize only the end of a long text that truncation keeps.

        If the text needs truncating, the result is still longer than the sequence length.
        """
        size, at_end = self._first_read, self.spec.truncating == "pre"
        widths = self._ngrams and (self._ngrams[-1 if at_end else 0],)
        while 2 * size < len(text):
            part = text[-size:] if at_end else text[:size]
            if self._unicode_lower and "Σ" in part:  # its lower case depends on letters outside the part
                text = text.lower()
                continue
            packed = self._packed_ids(part, widths, is_whole=False)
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
        pieces = ngrams.joined(self._rewritten(words), self.spec.ngrams)
        tokens = pieces if self._by_character else [each.decode(*_UTF8) for each in pieces]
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
