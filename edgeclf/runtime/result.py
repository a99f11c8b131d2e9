"""The result of classifying one text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from edgeclf.runtime.arrays import Array


@dataclass
class Result:
    """The predicted label, its probability, and every label's probability."""

    label: str
    score: float
    scores: dict[str, float]
    truncated: bool = False  # the text had more tokens than the sequence length
    no_known_words: bool = False  # if True, the label is only the model's default

    if not TYPE_CHECKING:  # a type checker that sees __getattr__ accepts any attribute

        def __getattr__(self, name: str) -> Any:
            """Build `scores` on first use. With many labels, that costs more than the prediction itself."""
            if name != "scores":
                raise AttributeError(f"Result has no attribute {name!r}")
            self.scores = dict(zip(self._labels, self._row.ravel().tolist(), strict=True))
            return self.scores


def result_of(labels: list[str], row: Array, truncated: bool, no_known_words: bool) -> Result:
    """Build a Result from one text's scores, which may have a batch axis."""
    result: Any = Result.__new__(Result)
    best = row.argmax()
    result.label, result.score = labels[best], row.item(best)
    result.truncated, result.no_known_words = truncated, no_known_words
    result._labels, result._row = labels, row
    return result  # type: ignore[no-any-return]
