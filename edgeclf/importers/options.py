"""The options that say how to load a model and its tokenizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.options import FlagGroup, Options, flag_name

CustomObjects = Sequence[str] | Mapping[str, Any]

WEIGHTS_HELP = "The weights file, if the model is an architecture in JSON or a function."
OUTPUT_HELP = "The name of the output to use, if the model has several."

_code = FlagGroup("Custom code", advanced=True)
_vocabulary = FlagGroup("For a word index or word list", advanced=True)


@dataclass(frozen=True, kw_only=True)
class CodeOptions(Options):
    custom_objects: CustomObjects = _code(
        (), "A custom layer or function, or a dict of them.", "MODULE:NAME", many="repeated"
    )
    trust_code: bool = _code(False, "Run code stored in a model or bundle, such as Lambda layers or C.")


@dataclass(frozen=True, kw_only=True)
class VocabularyOptions(Options):
    """The text settings that a plain word index or word list does not record."""

    index_from: int | None = _vocabulary(None, "The offset added to its indices to get token ids.")
    start_id: int | None = _vocabulary(None, "The token id that starts each text.")
    oov_id: int | None = _vocabulary(None, "The token id of out-of-vocabulary words.")
    split: Literal["words", "whitespace", "characters", "longest-match"] | None = _vocabulary(
        None,
        "How texts are tokenized. longest-match is for scripts without spaces, and works with any tokenizer.",
    )
    case: Literal["lower", "keep"] | None = _vocabulary(None, "Whether texts are lower-cased.")

    @property
    def given(self) -> list[str]:
        """The names of the options that were set, other than one that any tokenizer allows."""
        names = (each.name for each in fields(VocabularyOptions))
        return [name for name in names if getattr(self, name) not in (None, "longest-match")]

    def refuse_for(self, owner: object) -> None:
        """Raise if any option was set, because `owner` records these settings itself."""
        if given := self.given:
            raise EdgeclfError(f"{owner} has its own text settings: leave out {flag_name(given[0])}.")
