"""Chooses the fixed length, where the model takes any."""

from dataclasses import replace

import numpy as np

from edgeclf.export.infer.texts import Texts
from edgeclf.importers.bag import MIN_BAG_LENGTH
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.metrics.classification import compare
from edgeclf.reports.export_record import Truncation
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import MAX_LENGTH, TextSpec

# Longer inputs cost little, since their padding is skipped, so the search starts high.
_LENGTH_PERCENTILES = (95, 99, 100)
_BAG_LENGTH_UNSEEN = 1024  # where there is no data to choose from


def candidate_lengths(asked: int | None, model: KerasModel, texts: Texts | None) -> list[int]:
    shortest = model.shortest
    if model.length and asked not in (None, model.length):
        raise EdgeclfError(f"{model.name} was built for {model.length} ids a text: leave out --length.")
    if length := model.length or asked:
        if not shortest <= length <= MAX_LENGTH:
            raise EdgeclfError(f"The length of {model.name} must be from {shortest} to {MAX_LENGTH:,}.")
        return [length]
    if texts is None:
        if model.bag:
            return [_BAG_LENGTH_UNSEEN]
        raise EdgeclfError(f"{model.name} takes texts of any length: pass --length, or --data to choose one.")
    lengths = np.ceil(np.percentile(texts.sizes, _LENGTH_PERCENTILES[bool(model.bag) :]))
    return sorted(
        set(np.clip(lengths, MIN_BAG_LENGTH if model.bag else shortest, MAX_LENGTH).astype(int).tolist())
    )


def choose_length(
    spec: TextSpec, lengths: list[int], texts: Texts, allowed: float
) -> tuple[TextSpec, Truncation]:
    """The first of `lengths` that loses at most `allowed` points, else the best."""
    whole_scores = texts.whole_scores(spec)
    tried: list[tuple[TextSpec, Truncation]] = []
    for length in lengths:
        spec = replace(spec, length=length)
        cut = Truncation(len(texts.whole), int((texts.sizes > length).sum()))
        if whole_scores is not None:
            comparison = compare(whole_scores, texts.scores(spec), texts.truth)
            cut = replace(cut, agreement=comparison.agreement, drop=comparison.drop)
        tried.append((spec, cut))
        # Without a mask, more padding can cost more than less cutting gains.
        if cut.points <= allowed or (cut.points > tried[0][1].points + allowed):
            break
    return min(tried, key=lambda each: each[1].points)
