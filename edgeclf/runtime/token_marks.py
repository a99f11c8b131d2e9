"""Shows the tokens that a model gets for a text, for `predict --tokens`."""

from collections.abc import Mapping

from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

START = "[start]"


class TokenMarker:
    """Lists the tokens of a text, and marks those that are unknown, dropped or truncated."""

    def __init__(self, spec: TextSpec, vocabulary: Mapping[str, int]) -> None:
        self._spec, self._vocabulary, self._tokenizer = spec, vocabulary, Tokenizer(spec, vocabulary)
        self._dropped = frozenset(spec.dropped)

    def tokens(self, text: str) -> list[str]:
        """Return the marked tokens. The truncated ones are replaced by one mark with their count."""
        marked = [self._mark(word) for word in self._tokenizer.words(text)]
        if self._spec.start_id is not None:
            marked.insert(0, (START, True))
        tokens = [token for token, _ in marked]
        with_id = [at for at, (_, has_id) in enumerate(marked) if has_id]
        if (extra := len(with_id) - self._spec.length) <= 0:
            return tokens
        if self._spec.truncating == "pre":
            return [f"[cut: {extra}]", *tokens[with_id[extra] :]]
        return [*tokens[: with_id[-extra]], f"[cut: {extra}]"]

    def line(self, text: str) -> str:
        """Return the marked tokens as one line of text."""
        word_separator = (
            " | " if self._spec.ngrams != (1,) or self._spec.subwords else self._spec.word_separator
        )
        return word_separator.join(self.tokens(text)).replace("\n", "\\n")

    def _mark(self, word: str) -> tuple[str, bool]:
        """Return the word with its mark, if any, and whether it gets a token id."""
        known = word in self._vocabulary
        if word in self._dropped or (not known and self._spec.unknown_id is None):
            return f"[dropped: {word}]", False
        return word if known else f"[unknown: {word}]", True
