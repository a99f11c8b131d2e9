"""Fits a linear model on sparse bags of words: an SVM for each label, or ridge regression."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from edgeclf.importers.bag import Bag
from edgeclf.importers.models.head import Head, to_probabilities
from edgeclf.network.bags import term_weights
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.support.progress import Detail, Progress
from edgeclf.tasks import Task
from edgeclf.training.architectures import output_layer
from edgeclf.training.calibration import calibration
from edgeclf.training.encoding import EncodedSplit
from edgeclf.training.report import Regularization

_MIN_C, _MAX_C, _MIN_GAIN = 1 / 64, 64, 0.002  # a smaller relative gain in the loss counts as none
_FOLDS, _CROSS_VALIDATED_ROWS = 5, 5000  # with more rows, the validation split is large enough by itself
_SEARCHED_LABELS = 30  # to save time, the settings are chosen on at most this many labels
_TOLERANCE = 0.01


def bag_matrix(part: EncodedSplit, bag: Bag) -> Any:
    """Return what `Bag.vectors` gives for each text, as a sparse matrix."""
    rows = [row[row > 0][: part.spec.length] for row in part.rows]
    starts, columns = np.cumsum([0, *map(len, rows)]), len(bag.idf or ())
    entries = (np.ones(starts[-1]), np.concatenate(rows) - bag.first_id, starts.astype(np.int32))
    matrix = sparse.csr_matrix(entries, (len(rows), columns))
    matrix.sum_duplicates()
    if bag.mode == "freq":
        matrix = normalize(matrix, "l1")
    matrix.data = term_weights(bag.mode, matrix.data) * bag.factors(columns)[matrix.indices]
    return normalize(matrix) if bag.normalized else matrix


@dataclass(frozen=True)
class LinearModel:
    """The weights of the Keras model's only layer."""

    kernel: Array
    bias: Array

    def margins(self, x: Any) -> Array:
        return np.asarray(x.astype(np.float32) @ self.kernel + self.bias)


@dataclass(frozen=True)
class Problem:
    """The training split followed by the validation split."""

    task: Task
    outputs: int
    x: Any
    truth: Array
    weights: Array  # of each text in the loss
    folds: Array  # each text's fold for cross-validation, which it shares with its duplicates
    is_validation: Array

    def part(self, rows: Array) -> "Problem":
        columns = (self.x, self.truth, self.weights, self.folds, self.is_validation)
        return Problem(self.task, self.outputs, *(each[rows] for each in columns))

    def probabilities(self, logits: Array) -> Array:
        activation: Any = output_layer(self.task.name, self.outputs)[1]
        head: Head = "value" if activation == "linear" else activation
        return np.asarray(to_probabilities(logits.astype(np.float32), head))

    def solve(self, settings: Regularization, progress: Progress | None = None) -> LinearModel:
        """Fit the uncalibrated model. One unit at a time needs little memory, and lets Ctrl-C through."""
        units = output_layer(self.task.name, self.outputs)[0]
        kernel, bias = np.zeros((self.x.shape[1], units), np.float32), np.zeros(units, np.float32)
        for unit in range(units):
            if progress:
                progress(Detail(f"bow: fitting output {unit + 1:,} of {units:,}", unit / units))
            kernel[:, unit], bias[unit] = self._solve_unit(settings, unit + self.outputs - units)
        return LinearModel(kernel, bias)

    def _solve_unit(self, settings: Regularization, output: int) -> tuple[Any, float]:
        x, factors = self.x, np.ones(1)
        if self.task.name is TaskName.REGRESSION:
            solver, target = Ridge(1 / (2 * settings.c)), self.truth
        else:
            solver = LinearSVC(C=settings.c, tol=_TOLERANCE, dual=True, random_state=0)
            target = self.truth[:, output] if self.truth.ndim == 2 else self.truth == output
            if target.all() or not target.any():
                return 0, 2 if target.any() else -2
            if settings.naive_bayes:
                factors = self._naive_bayes_factors(target)
                x = sparse.csr_matrix((x.data * factors[x.indices], x.indices, x.indptr), x.shape)
        with sklearn.config_context(assume_finite=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out loss judges the result
            solver.fit(x, target, self.weights)
        return solver.coef_.ravel() * factors, float(np.ravel(solver.intercept_)[0])

    @cached_property
    def _column_totals(self) -> tuple[Array, Array]:
        """For each feature, the number of texts that have it, and the sum of its squares."""
        texts, squares = (
            np.bincount(self.x.indices, each, self.x.shape[1]) for each in (None, self.x.data**2)
        )
        return texts, squares

    def _naive_bayes_factors(self, target: Array) -> Array:
        """Scale up the features that tell one label apart, so that they are regularized less.

        This is the root of the log-count ratio of Wang and Manning (Baselines and Bigrams, 2012).
        """
        (texts, squares), inside = (
            self._column_totals,
            np.bincount(self.x[target].indices, None, self.x.shape[1]),
        )
        share = (inside.sum() + 1) / (texts.sum() + 2)
        factors = np.sqrt(np.abs(np.log((inside / share + 2) / ((texts - inside) / (1 - share) + 2))))
        return np.asarray(factors * np.sqrt(squares.sum() / (squares @ factors**2 + 1e-30)))

    @property
    def is_cross_validated(self) -> bool:
        return len(self.truth) <= _CROSS_VALIDATED_ROWS and len(np.unique(self.folds)) > 1

    def held_out(self, settings: Regularization, progress: Progress | None = None) -> "HeldOut":
        """Return calibrated predictions for texts that were left out of the fit that made them."""
        folds = (
            [self.folds == each for each in np.unique(self.folds)]
            if self.is_cross_validated
            else [self.is_validation]
        )
        rows, parts = np.concatenate([np.flatnonzero(fold) for fold in folds]), []
        for fold in folds:
            model = self.part(~fold).solve(settings, progress)
            parts.append(model.margins(self.x[fold]))
        margins = np.concatenate(parts)
        factors, shifts = calibration(self.task.name, margins, self.truth[rows], self.weights[rows])
        return HeldOut(rows, self.probabilities(margins * factors + shifts), factors, shifts, model)

    def with_few_labels(self, seed: int) -> "Problem":
        if self.outputs <= _SEARCHED_LABELS:
            return self
        common = self.task.label_counts(self.truth, self.outputs) + np.random.default_rng(seed).random(
            self.outputs
        )
        kept = np.sort(np.argsort(-common)[:_SEARCHED_LABELS])
        if self.truth.ndim == 2:
            task = self.task.with_threshold(self.task.thresholds[0], len(kept))
            return replace(self, task=task, outputs=len(kept), truth=self.truth[:, kept])
        part = self.part(np.isin(self.truth, kept))
        return replace(part, outputs=len(kept), truth=np.searchsorted(kept, part.truth))


@dataclass(frozen=True)
class HeldOut:
    """Scores for some rows of a problem, with the calibration that gave them."""

    rows: Array
    scores: Array
    factors: Array
    shifts: Array
    last_model: LinearModel  # without cross-validation, it was fitted on the training split

    def calibrated(self, model: LinearModel) -> LinearModel:
        factors = self.factors.astype(np.float32)
        return LinearModel(model.kernel * factors, (model.bias * factors + self.shifts).astype(np.float32))


def fold_numbers(hashes: list[bytes], strata: Array, seed: int) -> Array:
    """Deal the different texts of each stratum to the folds in turn."""
    _, first_rows, copies = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first_rows)), strata[first_rows]))
    return (np.argsort(order) % _FOLDS)[copies]


def best_regularization(problem: Problem, seed: int, progress: Progress) -> Regularization:
    """Return the settings with the lowest held-out loss, by changing one at a time while the loss falls."""
    problem = problem.with_few_labels(seed)

    @cache
    def loss(settings: Regularization) -> float:
        progress(Detail(f"bow: trying {settings}"))
        found = problem.held_out(settings)
        return problem.task.loss(found.scores, problem.truth[found.rows])

    def with_best_c(best: Regularization) -> Regularization:
        for factor in (0.5, 2):
            while _MIN_C <= (other := replace(best, c=best.c * factor)).c <= _MAX_C and is_better(
                other, best
            ):
                best = other
        return best

    def is_better(settings: Regularization, than: Regularization) -> bool:
        return loss(settings) < (1 - _MIN_GAIN) * loss(than)

    plain = with_best_c(Regularization())
    scaled = replace(plain, naive_bayes=problem.task.name is not TaskName.REGRESSION)
    return with_best_c(scaled) if is_better(scaled, plain) else plain
