"""Statistical tests on a model's predictions: which output belongs to each label, and does it beat chance."""

from itertools import permutations

import numpy as np

from edgeclf.metrics.classification import balanced_accuracy, class_shares, confusion
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array

# A setting is clearly better if the low end of its 95% interval gains this many points of accuracy.
CLEAR_POINTS = 2.0


def likeliest_order(predicted: Array, truth: Array, outputs: int) -> Array:
    """Return each label's output in the order that best fits the predictions. Ties keep the current order."""
    counts = confusion(truth, predicted, outputs)
    shares = class_shares(counts)
    lift = np.maximum(shares - shares.sum(axis=0) / counts.any(axis=1).sum(), 0) + 1e-9 * np.eye(outputs)
    if (lift.argmax(axis=1) == np.arange(outputs)).all():
        return np.arange(outputs)
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    order: Array = linear_sum_assignment(lift, maximize=True)[1]
    return order


def _cross_validated_correct(predicted: Array, truth: Array, outputs: int) -> Array:
    """Return which predictions are correct under the likeliest order, by two-fold cross-validation.

    An order that is scored on the rows it was fitted to would look better than it is.
    """
    correct = np.zeros(len(truth), bool)
    by_label = np.argsort(truth, kind="stable")
    for fitted, held_out in permutations([by_label[::2], by_label[1::2]]):
        if len(fitted):
            order = likeliest_order(predicted[fitted], truth[fitted], outputs)
            correct[held_out] = order[truth[held_out]] == predicted[held_out]
    return correct


def _has_swapped_pair(counts: Array) -> bool:
    """Return whether two labels clearly have each other's outputs.

    With many classes, one such swap changes the overall accuracy too little to be noticed.
    """
    rates = class_shares(counts)
    for label, output in enumerate(rates.argmax(axis=1)):
        crossed = counts[label, output] + counts[output, label]
        straight = counts[label, label] + counts[output, output]
        crossed_rate = rates[label, output] + rates[output, label]
        straight_rate = rates[label, label] + rates[output, output]
        is_significant = crossed - straight > 3 * np.sqrt(crossed + straight)
        if rates[:, output].argmax() == label and crossed_rate > 2.5 * straight_rate and is_significant:
            return True
    return False


def better_order(predicted: Array, truth: Array, outputs: int) -> "Array | None":
    """Return each label's output in a clearly better order than the current one, or None if there is none."""
    order = likeliest_order(predicted, truth, outputs)
    if (order == np.arange(outputs)).all() or not above_chance(predicted, order[truth], outputs):
        return None
    gain = paired_drop(_cross_validated_correct(predicted, truth, outputs), predicted == truth)
    is_better = gain.low > CLEAR_POINTS or _has_swapped_pair(confusion(truth, predicted, outputs))
    return order if is_better else None


def correct_predictions(scores: Array, truth: Array) -> Array:
    """Return which predictions are correct, under a clearly better label order if there is one.

    This keeps a wrong label order from making export choose a wrong padding side or counting mode.
    """
    predicted = scores.argmax(axis=1)
    order = better_order(predicted, truth, scores.shape[1])
    correct: Array = predicted == (truth if order is None else order[truth])
    return correct


def is_certain(predicted: Array, truth: Array, outputs: int) -> bool:
    """Return whether each label's texts go clearly more often to its own output than to any other."""
    counts = confusion(truth, predicted, outputs)
    own, other = np.diag(counts), (counts * ~np.eye(outputs, dtype=bool)).max(axis=1)
    return bool((own - other > np.sqrt(own + other))[counts.any(axis=1)].all())


def above_chance(predicted: Array, truth: Array, outputs: int, clearly: bool = True) -> bool:
    """Return whether the balanced accuracy is significantly above chance.

    With `clearly=False`, a small sample also passes if it is a third of the way from chance to 100%.
    """
    counts = confusion(truth, predicted, outputs)
    rows, accuracy = counts.sum(axis=1), balanced_accuracy(counts) / 100
    present = rows > 0
    if present.sum() == 1:
        return not clearly and accuracy > 1 / outputs
    # At chance level, a label's recall equals the share of all texts that are predicted as that label.
    chance = (counts.sum(axis=0) / len(truth))[present]
    noise = np.sqrt((chance * (1 - chance) / rows[present]).sum()) / present.sum()
    gain = accuracy - chance.mean()
    return bool(gain > 2.5 * noise + 1e-9 or (not clearly and gain > (1 - chance.mean()) / 3))
