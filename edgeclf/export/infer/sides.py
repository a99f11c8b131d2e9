"""Chooses the sides that training padded and truncated, which neither a model nor a Tokenizer records."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from edgeclf.export.check.synthetic import random_ids
from edgeclf.export.infer.label_order import CLEAR_POINTS
from edgeclf.export.infer.texts import COMPARED_ROWS, Texts, clear_winner
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec


def choose_sides(
    spec: TextSpec,
    fixed: bool,
    options: ExportOptions,
    model: KerasModel,
    texts: Texts | None,
    notes: list[str],
) -> TextSpec:
    """`fixed`: the sides of `spec` stand, unless the options name others."""
    spec = replace(
        spec, padding=options.padding or spec.padding, truncating=options.truncating or spec.truncating
    )
    if options.padding and not options.insist:
        _check_padding(spec, model, texts)
    if fixed:
        return spec
    if options.padding is None:
        spec = _choose_side("padding", spec, model, texts, notes)
    if options.truncating is None and texts is not None and texts.sizes.max() > spec.length:
        spec = _choose_side("truncating", spec, model, texts, notes)
    elif options.truncating is None:
        notes.append(
            f"Texts over {spec.length} ids will lose their start. To keep it, pass --truncating post."
        )
    return spec


def _on_both_sides(
    setting: Literal["padding", "truncating"], spec: TextSpec, model: KerasModel, texts: Texts | None
) -> tuple[dict[str, Array], "Array | None"]:
    """The scores for each side on rows where they can differ, and those rows' labels."""
    changes: dict[str, Any] = {side: {setting: side} for side in ("pre", "post")}
    specs = {side: replace(spec, **change) for side, change in changes.items()}
    if texts is not None:
        affected = texts.sizes < spec.length if setting == "padding" else texts.sizes > spec.length
        if len(rows := np.flatnonzero(affected)[:COMPARED_ROWS]):
            scores = {side: model.scores(texts.ids(each, rows)) for side, each in specs.items()}
            return scores, None if texts.truth is None else texts.truth[rows]
    return {side: model.scores(random_ids(each, model.id_count, 50)) for side, each in specs.items()}, None


def _are_alike(scores: Mapping[str, Array]) -> bool:
    return np.allclose(scores["pre"], scores["post"], rtol=0, atol=1e-5, equal_nan=True)


def padding_matters(model: KerasModel, length: int) -> bool:
    return not _are_alike(_on_both_sides("padding", TextSpec(length=length), model, None)[0])


def _check_padding(spec: TextSpec, model: KerasModel, texts: Texts | None) -> None:
    if texts is None or texts.truth is None:
        return
    scores, truth = _on_both_sides("padding", spec, model, texts)
    winner = None if truth is None else clear_winner(scores, truth, CLEAR_POINTS)
    if winner and winner[0] != spec.padding:
        raise EdgeclfError(
            f"--padding {spec.padding} looks wrong: {model.name} is {winner[1]:.1f} points more accurate "
            f"with --padding {winner[0]}.\nTo keep {spec.padding} all the same, pass --insist."
        )


def _choose_side(
    setting: Literal["padding", "truncating"],
    spec: TextSpec,
    model: KerasModel,
    texts: Texts | None,
    notes: list[str],
) -> TextSpec:
    scores, truth = _on_both_sides(setting, spec, model, texts)
    if _are_alike(scores):
        return spec
    if truth is not None and (winner := clear_winner(scores, truth)):
        notes.append(
            f"Chose --{setting} {winner[0]}: {winner[1]:.1f} points more accurate than the other side, "
            f"on {len(truth):,} texts where they differ."
        )
        change: dict[str, Any] = {setting: winner[0]}
        return replace(spec, **change)
    hint = (
        ", or labelled --data to work it out from" if truth is None else "; the data favours neither clearly"
    )
    raise EdgeclfError(
        f"The {setting} side changes the scores of {model.name}. Pass --{setting} pre or post{hint}."
    )
