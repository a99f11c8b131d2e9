"""Chooses between pre- and post-padding and truncation, which neither a model nor a Tokenizer records."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from edgeclf.export.check.synthetic import random_ids
from edgeclf.export.infer.label_order import CLEAR_POINTS
from edgeclf.export.infer.texts import COMPARED_ROWS, TokenizedTexts, clear_winner
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.self_check import score_scale
from edgeclf.runtime.text_spec import TextSpec

Setting = Literal["padding", "truncating"]


def apply_given_sides(spec: TextSpec, options: ExportOptions, texts: TokenizedTexts | None) -> TextSpec:
    """Apply --padding and --truncating. Raise an error if labelled data clearly contradicts --padding."""
    padding = options.padding or spec.padding
    spec = replace(spec, padding=padding, truncating=options.truncating or spec.truncating)
    if not options.padding or options.insist or texts is None or texts.truth is None:
        return spec
    scores, truth = _scores_by_side("padding", spec, texts.model, texts)
    winner = None if truth is None else clear_winner(texts.task, scores, truth, CLEAR_POINTS)
    if winner and winner[0] != padding:
        raise EdgeclfError(
            f"--padding {padding} looks wrong: {texts.model.name} is {winner[1]:.1f} points more accurate "
            f"with --padding {winner[0]}.\nTo keep --padding {padding} anyway, pass --insist."
        )
    return spec


def infer_missing_sides(
    spec: TextSpec, options: ExportOptions, model: KerasModel, texts: TokenizedTexts | None, notes: list[str]
) -> TextSpec:
    """Choose the padding and truncating sides that the options do not give."""
    if options.padding is None:
        spec = _choose_side("padding", spec, model, texts, notes)
    if options.truncating is None and texts is not None and texts.lengths.max() > spec.length:
        spec = _choose_side("truncating", spec, model, texts, notes)
    elif options.truncating is None:
        notes.append(
            f"Chose --truncating pre, the default in Keras, so texts of over {spec.length} tokens lose their "
            "start. To keep the start, pass --truncating post."
        )
    return spec


def padding_matters(model: KerasModel, length: int) -> bool:
    """Return whether pre-padding and post-padding give different scores on random token ids."""
    return not _are_equal(_scores_by_side("padding", TextSpec(length=length), model, None)[0])


def _with_side(spec: TextSpec, setting: Setting, side: Any) -> TextSpec:
    return replace(spec, padding=side) if setting == "padding" else replace(spec, truncating=side)


def _scores_by_side(
    setting: Setting, spec: TextSpec, model: KerasModel, texts: TokenizedTexts | None
) -> tuple[dict[str, Array], "Array | None"]:
    """Return the scores for "pre" and "post" on the texts that the setting affects, and their labels."""
    specs = {side: _with_side(spec, setting, side) for side in ("pre", "post")}
    if texts is not None:
        affected = texts.lengths < spec.length if setting == "padding" else texts.lengths > spec.length
        if len(rows := np.flatnonzero(affected)[:COMPARED_ROWS]):
            scores = {side: model.scores(texts.ids(each, rows)) for side, each in specs.items()}
            return scores, None if texts.truth is None else texts.truth[rows]
    return {side: model.scores(random_ids(each, model.id_count, 50)) for side, each in specs.items()}, None


def _are_equal(scores: Mapping[str, Array]) -> bool:
    return np.allclose(
        scores["pre"], scores["post"], rtol=0, atol=1e-5 * score_scale(scores["pre"]), equal_nan=True
    )


def _choose_side(
    setting: Setting, spec: TextSpec, model: KerasModel, texts: TokenizedTexts | None, notes: list[str]
) -> TextSpec:
    """Return `spec` with the clearly more accurate side, or unchanged if the side changes no score."""
    scores, truth = _scores_by_side(setting, spec, model, texts)
    if _are_equal(scores):
        return spec
    problem = f"The {setting} side changes the scores of {model.name}. Pass --{setting} pre or post"
    if truth is None or texts is None:
        raise EdgeclfError(f"{problem}, or labelled --data to infer it from.")
    if not (winner := clear_winner(texts.task, scores, truth)):
        raise EdgeclfError(f"{problem}. Neither side is clearly more accurate on the data.")
    notes.append(
        f"Chose --{setting} {winner[0]}, which is {winner[1]:.1f} points more accurate than the other side "
        f"on the {len(truth):,} texts that it affects."
    )
    return _with_side(spec, setting, winner[0])
