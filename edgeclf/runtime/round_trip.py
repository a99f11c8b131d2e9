"""What a model saw of a text, in words."""

from collections.abc import Mapping

from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

START = "[start]"


class RoundTrip:
    def __init__(self, spec: TextSpec, vocabulary: Mapping[str, int]) -> None:
        self._spec, self._vocabulary, self._tokenizer = spec, vocabulary, Tokenizer(spec, {})
        self._dropped = frozenset(spec.dropped)

    def tokens(self, text: str) -> list[str]:
        """In the place of what the length cuts off stands its count."""
        spec = self._spec
        marked = [(START, True)] * (spec.start_id is not None) + list(
            map(self._mark, self._tokenizer.words(text))
        )
        with_id = [at for at, (_, has_id) in enumerate(marked) if has_id]
        tokens, extra = [token for token, _ in marked], len(with_id) - spec.length
        if extra <= 0:
            return tokens
        cut = f"[cut: {extra}]"
        return (
            [cut, *tokens[with_id[extra] :]]
            if spec.truncating == "pre"
            else [*tokens[: with_id[-extra]], cut]
        )

    def line(self, text: str) -> str:
        word_separator = " | " if self._spec.ngrams != (1,) else self._spec.word_separator
        return word_separator.join(self.tokens(text)).replace("\n", "\\n")

    def _mark(self, word: str) -> tuple[str, bool]:
        """With whether it takes a place among the ids."""
        known = word in self._vocabulary
        if word in self._dropped or (not known and self._spec.unknown_id is None):
            return f"[dropped: {word}]", False
        return word if known else f"[unknown: {word}]", True
