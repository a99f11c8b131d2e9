"""A classifier's answer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from edgeclf.runtime.arrays import Array


@dataclass
class Result:
    label: str
    score: float
    scores: dict[str, float]
    truncated: bool = False  # the text had more ids than the model takes
    no_known_words: bool = False  # so the label says nothing about this text

    if not TYPE_CHECKING:  # which would then accept any attribute

        def __getattr__(self, name: str) -> Any:
            """`scores` is made on first use: with many labels, it takes longer than the rest of an answer."""
            if name != "scores":
                raise AttributeError(f"Result has no attribute {name!r}")
            self.scores = dict(zip(self._labels, self._row.ravel().tolist(), strict=True))
            return self.scores


def result_of(labels: list[str], row: Array, truncated: bool, no_known_words: bool) -> Result:
    """From one text's scores, with or without a batch axis."""
    result: Any = Result.__new__(Result)
    best = row.argmax()
    result.label, result.score = labels[best], row.item(best)
    result.truncated, result.no_known_words = truncated, no_known_words
    result._labels, result._row = labels, row
    return result  # type: ignore[no-any-return]
