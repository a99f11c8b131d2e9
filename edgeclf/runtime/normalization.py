"""The steps that change a whole text before it is split: cleaning, accents, white space and segmenting."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

from edgeclf.runtime.cleaning import lower_cased
from edgeclf.runtime.segmenter import Segmenter, dictionary_of
from edgeclf.runtime.text_spec import Accents, TextSpec

RUN_OF_SPACES = r"\s\s+"
_NON_ASCII = r"[^\x00-\x7f]+"


def strip_accents(accents: Accents, text: str) -> str:
    """Decompose the characters, and remove the combining marks or else everything outside ASCII."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text)
    if accents == "ascii":
        return decomposed.encode("ascii", "ignore").decode()
    return re.sub(_NON_ASCII, _without_marks, decomposed)


def _without_marks(found: re.Match[str]) -> str:
    return "".join([each for each in found[0] if not unicodedata.combining(each)])


def normalizing_steps(spec: TextSpec, vocabulary: Iterable[str]) -> list[Callable[[str], str]]:
    """Return the steps in order. They include the lower-casing if `spec.normalizes`, as it precedes those."""
    steps = [spec.cleaning.compiled()] if spec.cleaning else []
    if spec.normalizes and spec.lower != "none":
        steps.append(partial(lower_cased, spec.lower))
    if spec.accents != "keep":
        steps.append(partial(strip_accents, spec.accents))
    if spec.collapse_spaces:
        steps.append(partial(re.compile(RUN_OF_SPACES).sub, " "))
    if spec.longest_match:
        steps.append(Segmenter(dictionary_of(spec, vocabulary)).segmented)
    return steps
