"""The text settings that files do not record: the length, and the sides to pad and cut."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from edgeclf.bench.statistics import compare, paired_drop
from edgeclf.export.made_up import random_ids
from edgeclf.export.options import MAX_LENGTH, ExportOptions
from edgeclf.export.report import Cut
from edgeclf.importers.keras_model import KerasModel
from edgeclf.network.layers import shortest_length
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

# Longer inputs cost little, since their padding is skipped, so the search starts high.
_LENGTH_PERCENTILES = (95, 99, 100)
_SIDE_ROWS = 1000
_WHOLE_BATCH = 100


@dataclass(frozen=True)
class Texts:
    """The sample that export checks on, as uncut ids."""

    model: KerasModel
    whole: list[Array]
    truth: "Array | None"

    def ids(self, spec: TextSpec, rows: Any = slice(None)) -> Array:
        fit = Tokenizer(spec, {}).fit
        return np.concatenate([fit(self.whole[row]) for row in np.arange(len(self.whole))[rows]])

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(ids) for ids in self.whole])

    def whole_scores(self, spec: TextSpec) -> Array:
        """Keras on texts of similar length together, so that they are neither cut nor padded much."""
        order = np.argsort(self.sizes, kind="stable")
        shortest, batches = shortest_length(self.model.layers), []
        for rows in np.array_split(order, len(order) // _WHOLE_BATCH + 1):
            length = int(np.clip(self.sizes[rows].max(), shortest, MAX_LENGTH))
            batches.append(self.model.scores(self.ids(replace(spec, length=length), rows)))
        return np.concatenate(batches)[np.argsort(order)]


def candidate_lengths(options: ExportOptions, model: KerasModel, texts: Texts | None) -> list[int]:
    shortest = shortest_length(model.layers)
    if model.length and options.length not in (None, model.length):
        raise EdgeclfError(f"{options.model} was built for {model.length} ids a text: leave out --length.")
    if length := model.length or options.length:
        if not shortest <= length <= MAX_LENGTH:
            raise EdgeclfError(f"The length of {options.model} must be from {shortest} to {MAX_LENGTH:,}.")
        return [length]
    if texts is None:
        raise EdgeclfError(
            f"{options.model} takes texts of any length: pass --length, or --data to choose one."
        )
    lengths = np.ceil(np.percentile(texts.sizes, _LENGTH_PERCENTILES))
    return sorted(set(np.clip(lengths, shortest, MAX_LENGTH).astype(int).tolist()))


def choose_sides(
    spec: TextSpec, options: ExportOptions, model: KerasModel, texts: Texts | None, notes: list[str]
) -> TextSpec:
    spec = replace(
        spec, padding=options.padding or spec.padding, truncating=options.truncating or spec.truncating
    )
    if model.vectorizer is not None:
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


def _choose_side(
    setting: Literal["padding", "truncating"],
    spec: TextSpec,
    model: KerasModel,
    texts: Texts | None,
    notes: list[str],
) -> TextSpec:
    sides: list[dict[str, Any]] = [{setting: "pre"}, {setting: "post"}]
    specs = [replace(spec, **side) for side in sides]
    truth = None
    if texts is None:
        pre, post = (model.scores(random_ids(each, model.id_count, 50)) for each in specs)
    else:
        affected = texts.sizes < spec.length if setting == "padding" else texts.sizes > spec.length
        if not affected.any():
            return _choose_side(setting, spec, model, None, notes)
        rows = np.flatnonzero(affected)[:_SIDE_ROWS]
        pre, post = (model.scores(texts.ids(each, rows)) for each in specs)
        truth = None if texts.truth is None else texts.truth[rows]
    if np.allclose(pre, post, rtol=0, atol=1e-5, equal_nan=True):
        return spec
    if truth is not None:
        drop = paired_drop(pre.argmax(axis=1) == truth, post.argmax(axis=1) == truth)
        if drop.low > 0 or drop.high < 0:
            spec = specs[drop.high < 0]
            notes.append(
                f"Chose --{setting} {getattr(spec, setting)}: {abs(drop.points):.1f} points more accurate "
                f"than the other side, on {len(truth):,} texts where they differ."
            )
            return spec
    hint = (
        ", or labelled --data to work it out from" if truth is None else "; the data favours neither clearly"
    )
    raise EdgeclfError(f"The {setting} side changes this model's scores. Pass --{setting} pre or post{hint}.")


def choose_length(
    spec: TextSpec, lengths: list[int], texts: Texts, allowed: float
) -> tuple[TextSpec, Array, Cut]:
    """The first of `lengths` that loses at most `allowed` points, else the best; and Keras's scores there."""
    whole_scores = None if texts.model.length else texts.whole_scores(spec)
    tried: list[tuple[TextSpec, Array, Cut]] = []
    for length in lengths:
        spec = replace(spec, length=length)
        scores = texts.model.scores(texts.ids(spec))
        cut = Cut(len(scores), int((texts.sizes > length).sum()))
        if whole_scores is not None:
            comparison = compare(whole_scores, scores, texts.truth)
            cut = replace(cut, agreement=comparison.agreement, drop=comparison.drop)
        tried.append((spec, scores, cut))
        # Without a mask, more padding can cost more than less cutting gains.
        if cut.points <= allowed or (cut.points > tried[0][2].points + allowed):
            break
    return min(tried, key=lambda each: each[2].points)
