"""Chooses the fixed sequence length for a model that accepts any length."""

from dataclasses import replace

import numpy as np

from edgeclf.export.infer.texts import TokenizedTexts
from edgeclf.importers.bag import MIN_BAG_LENGTH
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.reports.export_record import Truncation
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import MAX_LENGTH, TextSpec

# A longer sequence length costs little, because padding is skipped, so the search starts high.
_LENGTH_PERCENTILES = (95, 99, 100)
_ROOM_FOR_LONGER_TEXTS = 2
_DEFAULT_BAG_LENGTH = 1024  # used when there is no data to choose from


def candidate_lengths(
    requested: int | None, model: KerasModel, texts: TokenizedTexts | None, whole: bool = False
) -> list[int]:
    """Return the sequence lengths to try, shortest first. A fixed or requested length is the only one.

    With `whole`, the only one has room for every text, and for longer ones than the data has.
    """
    shortest = model.min_length
    if model.length and requested not in (None, model.length):
        raise EdgeclfError(f"{model.name} was built for {model.length} tokens per text. Leave out --length.")
    if length := model.length or requested:
        if not shortest <= length <= MAX_LENGTH:
            raise EdgeclfError(f"The sequence length of {model.name} must be {shortest} to {MAX_LENGTH:,}.")
        return [length]
    if texts is None:
        if model.bag:
            return [_DEFAULT_BAG_LENGTH]
        raise EdgeclfError(f"{model.name} accepts any length. Pass --length, or --data to choose one from.")
    if whole:
        return [int(np.clip(_ROOM_FOR_LONGER_TEXTS * texts.lengths.max(), MIN_BAG_LENGTH, MAX_LENGTH))]
    lengths = np.ceil(np.percentile(texts.lengths, _LENGTH_PERCENTILES[1 if model.bag else 0 :]))
    lengths = np.clip(lengths, MIN_BAG_LENGTH if model.bag else shortest, MAX_LENGTH)
    return sorted(set(lengths.astype(int).tolist()))


def choose_length(
    spec: TextSpec, lengths: list[int], texts: TokenizedTexts, max_loss: float
) -> tuple[TextSpec, Truncation]:
    """Return the spec and the truncation loss for the chosen length.

    That is the first of `lengths` that loses at most `max_loss` points, or else the one that loses least.
    """
    untruncated_scores = texts.untruncated_scores(spec)
    tried: list[tuple[TextSpec, Truncation]] = []
    for length in lengths:
        spec = replace(spec, length=length)
        truncation = Truncation(len(texts.sequences), int((texts.lengths > length).sum()))
        if untruncated_scores is not None:
            comparison = texts.task.compare(untruncated_scores, texts.scores(spec), texts.truth)
            truncation = replace(truncation, agreement=comparison.agreement, drop=comparison.drop)
        tried.append((spec, truncation))
        # Also stop if the loss grows: without a mask, extra padding can cost more than truncation does.
        if truncation.points <= max_loss or (truncation.points > tried[0][1].points + max_loss):
            break
    return min(tried, key=lambda each: each[1].points)
