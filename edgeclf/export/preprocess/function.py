"""Calls the function of --preprocess, and checks that it returns a text, words or ids, the same each time."""

import builtins
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from edgeclf.importers.user_code import explained_failure, import_object
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.support.attributes import replaced_attribute

Result = str | tuple[str, ...] | tuple[int, ...]

UNREPEATABLE_HASH = (
    "Python's hash, as in Keras's one_hot, gives a word another id in every process, so no tool can "
    "repeat the ids of that training. Train again with a Tokenizer, or with hashing_trick(text, n, 'md5')."
)


class UserFunction:
    """The user's function, which runs once for each different text."""

    def __init__(self, given: str | Callable[[str], Any]) -> None:
        self._function = import_object(given, "--preprocess") if isinstance(given, str) else given
        self.name = (
            given.rpartition(":")[2] if isinstance(given, str) else getattr(given, "__name__", "preprocess")
        )
        if not callable(self._function):
            raise EdgeclfError(f"--preprocess needs a function, but {self.name} is not one.")
        self._results: dict[str, Result] = {}

    def __call__(self, text: str) -> Result:
        if text not in self._results:
            self._results[text] = self._run(text)
        return self._results[text]

    def _run(self, text: str) -> Result:
        try:
            returned = self._function(text)
            result = _as_result(returned)
        except (Exception, SystemExit) as error:
            raise explained_failure(f"{self.name} fails on the text {shortened(text, 40)!r}", error) from None
        if result is None:
            raise EdgeclfError(
                f"For the text {shortened(text, 40)!r}, {self.name} returns {shortened(repr(returned), 60)}. "
                "It must return a text, a list of words or a list of integer token ids."
            )
        return result

    def check_repeatable(self, texts: Sequence[str]) -> None:
        """Raise an error if the results for these texts depend on chance, or on Python's salted hash."""
        results, real_hash = list(map(self, texts)), hash
        if results != list(map(self._run, texts)):
            raise EdgeclfError(
                f"{self.name} gives different results for the same text. Leave out any random augmentation."
            )
        # Another process would have another salt. Code that keeps hashes in a table may fail, which is fine.
        with suppress(EdgeclfError), replaced_attribute(builtins, "hash", lambda each: real_hash((each, 1))):
            results = list(map(self._run, texts))
        if any(
            is_ids(before := self(text)) and before != each for text, each in zip(texts, results, strict=True)
        ):
            raise EdgeclfError(f"{self.name} calls hash(). {UNREPEATABLE_HASH}")


def is_ids(result: Result) -> bool:
    return bool(result) and isinstance(result[0], int)


def _as_result(value: Any) -> Result | None:
    """Convert any sequence, array or tensor, also a batch of one. Return None for anything else."""
    value = value.numpy() if hasattr(value, "numpy") else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else value.decode()
    if not isinstance(value, Iterable) or isinstance(value, dict | set):
        return None
    items = [each.tolist() if hasattr(each, "tolist") else each for each in value]
    if len(items) == 1 and isinstance(items[0], list):
        return _as_result(items[0])
    items = [each.decode() if isinstance(each, bytes) else each for each in items]
    is_uniform = all(isinstance(each, str) for each in items) or all(type(each) is int for each in items)
    return tuple(items) if is_uniform else None
