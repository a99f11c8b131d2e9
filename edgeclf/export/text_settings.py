"""The text settings that files do not record: the length, the sides to pad and cut, and how a bag counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from edgeclf.bench.statistics import compare, paired_drop
from edgeclf.export.label_order import CLEAR_POINTS, right_rows
from edgeclf.export.made_up import random_ids
from edgeclf.export.options import ExportOptions
from edgeclf.export.report import Cut
from edgeclf.importers.bag import Bag
from edgeclf.importers.keras_model import KerasModel
from edgeclf.importers.words import Words
from edgeclf.limits import MAX_LENGTH
from edgeclf.network.layers import Counting
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

# Longer inputs cost little, since their padding is skipped, so the search starts high.
_LENGTH_PERCENTILES = (95, 99, 100)
# A bag was trained on whole texts, so its length is only room for them: at least, and without data.
_BAG_LENGTH, _BAG_LENGTH_UNSEEN = 256, 1024
_SIDE_ROWS = 1000
_WHOLE_BATCH = 100


@dataclass(frozen=True)
class Texts:
    """The sample that export checks on, as uncut ids."""

    model: KerasModel
    whole: list[Array]
    truth: "Array | None"
    known: dict[TextSpec, Array] = field(default_factory=dict)  # scores

    def ids(self, spec: TextSpec, rows: Any = slice(None)) -> Array:
        fit = Tokenizer(spec, {}).fit
        return np.concatenate([fit(self.whole[row]) for row in np.arange(len(self.whole))[rows]])

    def scores(self, spec: TextSpec) -> Array:
        if spec not in self.known:
            self.known[spec] = self.model.scores(self.ids(spec))
        return self.known[spec]

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(ids) for ids in self.whole])

    def whole_scores(self, spec: TextSpec) -> "Array | None":
        """Keras on texts of similar length together, so that they are neither cut nor padded much."""
        if self.model.length:
            return None
        order = np.argsort(self.sizes, kind="stable")
        batches = []
        for rows in np.array_split(order, len(order) // _WHOLE_BATCH + 1):
            length = int(np.clip(self.sizes[rows].max(), self.model.shortest, MAX_LENGTH))
            try:
                batches.append(self.model.scores(self.ids(replace(spec, length=length), rows)))
            except (
                EdgeclfError
            ):  # as with a table of positions, which sets a limit that the input does not show
                return None
        return np.concatenate(batches)[np.argsort(order)]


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
        set(np.clip(lengths, _BAG_LENGTH if model.bag else shortest, MAX_LENGTH).astype(int).tolist())
    )


def _clear_winner(scores: Mapping[str, Array], truth: Array, margin: float = 0) -> tuple[str, float] | None:
    """The choice that is more accurate than each other one beyond noise, and its lead in points."""
    right = {choice: right_rows(each, truth) for choice, each in scores.items()}
    best = max(right, key=lambda choice: right[choice].sum())
    leads = [paired_drop(right[best], right[other]) for other in right if other != best]
    return (best, min(lead.points for lead in leads)) if all(lead.low > margin for lead in leads) else None


def choose_bag(
    words: Words, options: ExportOptions, model: KerasModel, texts: Texts | None, notes: list[str]
) -> Bag:
    if words.bag:
        if options.bag:
            raise EdgeclfError("A TextVectorization layer records how it counts: leave out --bag.")
        return words.bag
    bags = {
        mode: Bag(mode, words.first_id, words.idf if mode == "tfidf" else None)
        for mode in get_args(Counting)
        if words.idf or mode != "tfidf"
    }
    if options.bag:
        if options.bag not in bags:
            raise EdgeclfError("--bag tfidf needs a Keras Tokenizer: only that holds the document counts.")
        return bags[options.bag]
    if texts is not None and texts.truth is not None:
        ids = texts.ids(TextSpec(length=int(np.clip(texts.sizes.max(), 1, MAX_LENGTH))), slice(_SIDE_ROWS))
        scores = {mode: replace(model, bag=bag).scores(ids) for mode, bag in bags.items()}
        if winner := _clear_winner(scores, texts.truth[:_SIDE_ROWS]):
            notes.append(f"Chose --bag {winner[0]}: {winner[1]:.1f} points more accurate than any other.")
            return bags[winner[0]]
    raise EdgeclfError(
        f"{model.name} takes a bag of words, and no file records how training counted them. "
        f"Pass --bag {'|'.join(bags)}: binary is a 1 for each word that occurs."
    )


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
        if len(rows := np.flatnonzero(affected)[:_SIDE_ROWS]):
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
    winner = None if truth is None else _clear_winner(scores, truth, CLEAR_POINTS)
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
    if truth is not None and (winner := _clear_winner(scores, truth)):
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


def choose_length(spec: TextSpec, lengths: list[int], texts: Texts, allowed: float) -> tuple[TextSpec, Cut]:
    """The first of `lengths` that loses at most `allowed` points, else the best."""
    whole_scores = texts.whole_scores(spec)
    tried: list[tuple[TextSpec, Cut]] = []
    for length in lengths:
        spec = replace(spec, length=length)
        cut = Cut(len(texts.whole), int((texts.sizes > length).sum()))
        if whole_scores is not None:
            comparison = compare(whole_scores, texts.scores(spec), texts.truth)
            cut = replace(cut, agreement=comparison.agreement, drop=comparison.drop)
        tried.append((spec, cut))
        # Without a mask, more padding can cost more than less cutting gains.
        if cut.points <= allowed or (cut.points > tried[0][1].points + allowed):
            break
    return min(tried, key=lambda each: each[1].points)
