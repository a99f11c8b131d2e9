"""The result of classifying one text."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any


@dataclass
class Result:
    """The answer for one text, with every label's probability. docs/tasks.md describes it for each task."""

    label: str | None  # None if no label reaches its threshold, and for regression
    score: float  # the probability of `label`, or else the highest score
    scores: dict[str, float]
    truncated: bool = False  # the text had more tokens than the sequence length
    no_known_words: bool = False  # if True, the scores are only the model's default
    labels: list[str] = field(default_factory=list)  # every label that applies, best first
    value: float | None = None  # the predicted number of a regression model

    if not TYPE_CHECKING:  # a type checker that sees __getattr__ accepts any attribute

        def __getattr__(self, name: str) -> Any:
            """Build `scores` on first use. With many labels, that costs more than the prediction itself."""
            if name == "labels":
                self.labels = [] if self.label is None else [self.label]
            elif name == "scores":
                self.scores = dict(zip(self._names, self._row.ravel().tolist(), strict=True))
            else:
                raise AttributeError(f"Result has no attribute {name!r}")
            return vars(self)[name]
