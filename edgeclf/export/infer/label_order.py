"""What a model's predictions say about which output each label has, and whether it works at all."""

import numpy as np

from edgeclf.metrics.classification import balanced_accuracy, class_shares, confusion
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array

# Another setting is clearly better if it gains this many points, even at the low end of its interval.
CLEAR_POINTS = 2.0


def likeliest_order(predicted: Array, truth: Array, outputs: int) -> Array:
    """Return the output for each label that fits the predictions best. A label without evidence stays."""
    counts = confusion(truth, predicted, outputs)
    shares = class_shares(counts)
    lift = np.maximum(shares - shares.sum(axis=0) / counts.any(axis=1).sum(), 0) + 1e-9 * np.eye(outputs)
    if (lift.argmax(axis=1) == np.arange(outputs)).all():
        return np.arange(outputs)
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    order: Array = linear_sum_assignment(lift, maximize=True)[1]
    return order


def _right_in_likeliest_order(predicted: Array, truth: Array, outputs: int) -> Array:
    """Each half of the rows is judged by the order from the other half: an order fits its own rows."""
    right = np.zeros(len(truth), bool)
    first, second = np.argsort(truth, kind="stable")[::2], np.argsort(truth, kind="stable")[1::2]
    for seen, unseen in ((first, second), (second, first)):
        if len(seen):
            right[unseen] = (
                likeliest_order(predicted[seen], truth[seen], outputs)[truth[unseen]] == predicted[unseen]
            )
    return right


def _swapped_pair(counts: Array) -> bool:
    """Two labels among many move the accuracy too little to show there."""
    rates = class_shares(counts)
    for label, output in enumerate(rates.argmax(axis=1)):
        crossed = counts[label, output] + counts[output, label]
        straight = counts[label, label] + counts[output, output]
        if (
            rates[:, output].argmax() == label
            and rates[label, output] + rates[output, label]
            > 2.5 * (rates[label, label] + rates[output, output])
            and crossed - straight > 3 * np.sqrt(crossed + straight)
        ):
            return True
    return False


def better_order(predicted: Array, truth: Array, outputs: int) -> "Array | None":
    """For each label its output, if that is clearly better than the order as it stands."""
    order = likeliest_order(predicted, truth, outputs)
    if (order == np.arange(outputs)).all() or not above_chance(predicted, order[truth], outputs):
        return None
    gain = paired_drop(_right_in_likeliest_order(predicted, truth, outputs), predicted == truth)
    return order if gain.low > CLEAR_POINTS or _swapped_pair(confusion(truth, predicted, outputs)) else None


def right_rows(scores: Array, truth: Array) -> Array:
    """Under a clearly better order if there is one, so that a wrong order picks no wrong setting."""
    predicted = scores.argmax(axis=1)
    order = better_order(predicted, truth, scores.shape[1])
    right: Array = predicted == (truth if order is None else order[truth])
    return right


def is_certain(predicted: Array, truth: Array, outputs: int) -> bool:
    """Whether each label's own output clearly gets more of its rows than any other does."""
    counts = confusion(truth, predicted, outputs)
    own, other = np.diag(counts), (counts * ~np.eye(outputs, dtype=bool)).max(axis=1)
    return bool((own - other > np.sqrt(own + other))[counts.any(axis=1)].all())


def above_chance(predicted: Array, truth: Array, outputs: int, clearly: bool = True) -> bool:
    """Unless `clearly`, a few rows pass too if they are a third of the way from chance to all right."""
    counts = confusion(truth, predicted, outputs)
    rows, accuracy = counts.sum(axis=1), balanced_accuracy(counts) / 100
    present = rows > 0
    if present.sum() == 1:
        return not clearly and accuracy > 1 / outputs
    # Under chance, each output is predicted as often for its own label as for any text.
    chance = (counts.sum(axis=0) / len(truth))[present]
    noise = np.sqrt((chance * (1 - chance) / rows[present]).sum()) / present.sum()
    gain = accuracy - chance.mean()
    return bool(gain > 2.5 * noise + 1e-9 or (not clearly and gain > (1 - chance.mean()) / 3))
