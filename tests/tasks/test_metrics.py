"""Each task's metrics against scikit-learn's, and its decisions against those of the runtime."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from edgeclf.metrics.comparison import Limits
from edgeclf.tasks import MultiLabel, Regression, SingleLabel
from edgeclf.tasks.reference import Reference

NAMES = list("abcde")
_random = np.random.default_rng(0)
LOGITS = _random.normal(0, 2, (2000, 5)).astype(np.float32)
SOFTMAX, SIGMOIDS, VALUES = softmax(LOGITS, axis=1), expit(LOGITS - 2), 3 + LOGITS[:, :1]
CLASSES = (LOGITS + _random.gumbel(size=LOGITS.shape)).argmax(axis=1)  # drawn from the softmax
TAGS, TARGETS = _random.random(LOGITS.shape) < SIGMOIDS, VALUES[:, 0] + _random.normal(size=2000)
IDS = np.ones((2000, 1), np.int32)
TAGGING = MultiLabel().with_threshold(0.5, 5)
CASES = {
    "plain": (SingleLabel(), SOFTMAX),
    "threshold": (SingleLabel().with_threshold(0.6, 5), SOFTMAX),
    "tags": (TAGGING.with_best_thresholds(SIGMOIDS, TAGS), SIGMOIDS),
    "value": (Regression(spread=2), VALUES),
}


@pytest.mark.parametrize("case", CASES)
def test_a_task_decides_as_the_runtime_does(case):
    task, scores = CASES[case]
    unknown = np.arange(2000) % 7 == 0
    for row, answer, no_words in zip(
        scores, task.decide(task.screened(scores, IDS * ~unknown[:, None])), unknown, strict=True
    ):
        result = task.rule.result(NAMES, row[None], False, bool(no_words))
        shown = (
            ", ".join(sorted(result.labels)) or "(none)" if result.value is None else f"{result.value:.6g}"
        )
        assert task.describe(answer, NAMES) == shown
        assert (
            result.labels == sorted(result.labels, key=result.scores.get, reverse=True)
            if result.labels
            else result.label is None
        )


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_of_a_margin_is_its_slope(case):
    task, scores = CASES[case]
    scores = scores.astype(np.float64)
    step = 1e-5 * np.minimum(scores, 1 - scores) * np.random.default_rng(1).normal(size=scores.shape)
    shortfall, gradients = task.margins(scores, scores + step)
    np.testing.assert_allclose(-shortfall, (gradients * step).sum(axis=1), rtol=0.01, atol=1e-8)


def test_multi_label_metrics():
    result, answers = TAGGING.compare(SIGMOIDS, SIGMOIDS, TAGS), SIGMOIDS >= 0.5
    assert result.micro_f1 == pytest.approx(100 * metrics.f1_score(TAGS, answers, average="micro"))
    assert result.macro_f1 == pytest.approx(100 * metrics.f1_score(TAGS, answers, average="macro"))
    found = [(each.precision, each.recall) for each in TAGGING.label_scores(SIGMOIDS, TAGS, NAMES)]
    np.testing.assert_allclose(
        np.transpose(found) / 100, metrics.precision_recall_fscore_support(TAGS, answers)[:2]
    )


def test_regression_metrics():
    result = Regression().compare(VALUES, VALUES, TARGETS)
    assert result.mae == pytest.approx(metrics.mean_absolute_error(TARGETS, VALUES))
    assert result.rmse == pytest.approx(metrics.root_mean_squared_error(TARGETS, VALUES))
    assert result.correlation == pytest.approx(2 / 5**0.5, abs=0.02)


def test_auroc_and_calibration_error():
    truth = np.where(np.arange(2000) % 4, CLASSES, -1)
    expected = metrics.roc_auc_score(truth >= 0, SOFTMAX.max(axis=1).round(1))
    assert SingleLabel().compare(SOFTMAX, SOFTMAX.round(1), truth).auroc == pytest.approx(expected)
    calibrated, timid = (
        SingleLabel().compare(SOFTMAX, softmax(LOGITS / each, axis=1), CLASSES) for each in (1, 3)
    )
    assert calibrated.calibration_error < 0.03 and timid.calibration_error > 0.2


def test_automatic_thresholds():
    is_right = SOFTMAX.argmax(axis=1) == CLASSES
    kept = SingleLabel().with_best_thresholds(SOFTMAX, CLASSES).decide(SOFTMAX)[is_right] >= 0
    assert 0.95 <= kept.mean() < 0.951
    for label, answers in enumerate(CASES["tags"][0].decide(SIGMOIDS).T):
        precision, recall, _ = metrics.precision_recall_curve(TAGS[:, label], SIGMOIDS[:, label])
        best = np.max(2 * precision * recall / (precision + recall + 1e-12))
        assert metrics.f1_score(TAGS[:, label], answers) == pytest.approx(best)


def misses(task, scores, changed, truth):
    return " ".join(Reference(IDS, scores, truth, NAMES, True, task=task).misses(changed, Limits()))


def test_the_check_compares_sets_of_tags_and_not_the_largest_score():
    low = SIGMOIDS / 10
    assert not misses(TAGGING, low, low[:, ::-1], None)
    found = misses(TAGGING, SIGMOIDS, SIGMOIDS * [1, 1, 0.6, 1, 1], TAGS)
    assert "sets of labels" in found and "--max-drop" in found and "class 'c' loses" in found
    assert "class 'a'" not in found


def test_the_check_holds_the_decision_to_reject():
    assert not misses(SingleLabel(), SOFTMAX, 0.9 * SOFTMAX, CLASSES)
    assert "--min-agreement" in misses(CASES["threshold"][0], SOFTMAX, 0.9 * SOFTMAX, CLASSES)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
def test_the_check_judges_an_error_by_the_spread_of_the_targets(unit):
    values, targets = VALUES * unit, TARGETS * unit
    task = Regression().scaled_to(values, targets)
    assert not misses(task, values, values + 0.02 * targets.std(), targets)
    found = misses(task, values, values + 0.2 * targets.std(), targets)
    assert "--min-agreement" in found and "--max-drop" in found


def test_targets_in_a_larger_unit_do_not_loosen_the_check():
    assert Regression().scaled_to(VALUES, 1000 * TARGETS).spread == pytest.approx(VALUES.std())
