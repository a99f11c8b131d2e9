import numpy as np
import pytest

from edgeclf.metrics.intervals import paired_drop
from edgeclf.tasks import SingleLabel


def test_figures_of_a_worked_example():
    truth, before, after = np.array([[0, 0, 1, 1, 2], [0, 0, 1, 1, 0], [0, 1, 1, 0, 2]])
    result = SingleLabel().compare(np.eye(3)[before], np.eye(3)[after], truth)
    assert (result.rows, result.accuracy, result.agreement, result.drop.points) == (5, 60, 40, 20)
    assert result.macro_f1 == pytest.approx(100 * (0.5 + 0.5 + 1) / 3)


def test_the_interval_holds_the_true_drop_95_times_in_100():
    random, held = np.random.default_rng(0), 0
    for _ in range(1000):
        outcome = random.choice(4, 2000, p=[0.8, 0.012, 0.004, 0.184])  # both right, lost, gained, both wrong
        drop = paired_drop(outcome <= 1, outcome % 2 == 0)
        held += drop.low <= 0.8 <= drop.high
    assert 930 <= held <= 975


def test_scores_that_are_not_numbers_never_match():
    assert np.isnan(SingleLabel().compare(np.eye(2), np.full((2, 2), np.nan), None).max_difference)
