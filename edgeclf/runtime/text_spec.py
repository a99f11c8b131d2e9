"""The settings that convert a text to token ids, as a manifest stores them."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from edgeclf.runtime.cleaning import Case, Cleaning
from edgeclf.runtime.subwords import SUBWORD_MARK

Side = Literal["pre", "post"]
# "word" is scikit-learn's default token pattern. With "none", the bundle accepts only token ids.
Split = Literal["separator", "whitespace", "word", "character", "none"]
Accents = Literal["keep", "unicode", "ascii"]  # the last two are scikit-learn's ways to strip them

MAX_LENGTH = 32_768  # tokens per text
MAX_NGRAM = 64  # words or characters per n-gram
# The settings that a manifest leaves out by default, each with the bundle format that introduced it.
_SINCE_FORMAT = {
    **dict.fromkeys(("cleaning", "ngrams", "dropped"), 2),
    **dict.fromkeys(("isolated", "subwords"), 5),
    **dict.fromkeys(("accents", "collapse_spaces", "longest_match", "rewrites"), 6),
}
_SPLIT_SINCE_FORMAT = {"none": 2, "word": 6}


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
    accents: Accents = "keep"
    collapse_spaces: bool = False  # whether a run of two or more white-space characters becomes one space
    longest_match: bool = False  # whether scripts without spaces are split into the vocabulary's words
    # Pairs of a word and the words that replace it, joined with spaces. They apply before n-grams are formed.
    rewrites: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_manifest(cls, record: dict[str, Any]) -> "TextSpec":
        settings: Any = {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}
        cleaning = record.get("cleaning") and Cleaning.from_manifest(record["cleaning"])
        return cls(**settings | {"cleaning": cleaning, "rewrites": tuple(record.get("rewrites", {}).items())})

    def to_manifest(self) -> tuple[dict[str, Any], int]:
        """Return the settings for manifest.json, and the lowest bundle format version that supports them."""
        defaults = {key: getattr(TextSpec, key) for key in _SINCE_FORMAT}
        record = {key: value for key, value in asdict(self).items() if (key, value) not in defaults.items()}
        if self.rewrites:
            record["rewrites"] = dict(self.rewrites)
        versions = (_SINCE_FORMAT.get(key, 1) for key in record)
        return record, max(_SPLIT_SINCE_FORMAT.get(self.split, 1), *versions)

    @property
    def is_valid(self) -> bool:
        """Whether all settings have valid types and values. Check this after reading them from a file."""
        character_lists = (self.delete, self.filters, self.isolated)
        return (
            self.lower in get_args(Case)
            and self.split in get_args(Split)
            and self.accents in get_args(Accents)
            and {self.padding, self.truncating} <= set(get_args(Side))
            and all(type(each) is str for each in (*character_lists, self.separator, *self.dropped))
            and all(type(each) is bool for each in (self.collapse_spaces, self.longest_match))
            and all(type(replacement) is str for _, replacement in self.rewrites)
            and all(type(each) is int and each > 0 for each in (self.length, *self.ngrams, *self.subwords))
            and self.length <= MAX_LENGTH
            and 0 < len(self.ngrams) <= MAX_NGRAM >= max(self.ngrams)
            and max(len(self.subwords), *self.subwords, 0) <= MAX_NGRAM
            and (not self.subwords or (self.split != "character" and self.separator == SUBWORD_MARK))
            and (self.has_spaced_words or not (self.rewrites or self.longest_match or self.split == "word"))
            and not (self.split == "word" and any(character_lists))
            and bool(self.separator or self.split != "separator")
            and (not self.cleaning or callable(self.cleaning.compiled()))
        )

    @property
    def has_spaced_words(self) -> bool:
        """Whether the tokens are whole words or their n-grams, and spaces separate the words."""
        return self.split not in ("character", "none") and self.separator == " " and not self.subwords

    @property
    def normalizes(self) -> bool:
        """Whether any step lies between lower-casing and the removal of characters."""
        return self.accents != "keep" or self.collapse_spaces or self.longest_match

    @property
    def word_separator(self) -> str:
        """The string that joins words of the vocabulary into a text."""
        return "" if self.split == "character" else self.separator
