"""Fits one architecture to the data, with the linear solver or with Adam."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import vstack

from edgeclf.importers.frameworks import keras
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Progress
from edgeclf.training.architectures import build
from edgeclf.training.encoding import EncodedData, encode
from edgeclf.training.linear import Problem, bag_matrix, best_regularization, fold_numbers
from edgeclf.training.loop import History, Trainer, class_weights, with_schedule
from edgeclf.training.model_config import ModelConfig
from edgeclf.training.options import TrainOptions
from edgeclf.training.report import Scores, Solution
from edgeclf.training.splits import Splits, text_hashes
from edgeclf.training.word_vectors import initial_table

# With fewer texts, the final linear model also learns from the validation split. With more, that would gain
# little, and export can check it on texts that it has not seen.
_REFITTED_ROWS = 20_000


@dataclass(frozen=True)
class Fitted:
    """A trained Keras model, with how it came about."""

    model: Any
    encoding: EncodedData
    score: Callable[[str], Scores]  # given the name of a split
    history: History = field(default_factory=History)
    solution: Solution | None = None
    thresholds: tuple[float, ...] = ()  # of --threshold auto, if export has no held-out texts to find them


def _with_solver(config: ModelConfig, options: TrainOptions, splits: Splits, progress: Progress) -> Fitted:
    data, outputs = splits.without_test, len(splits.labels)
    truth = splits.truth(data)
    encoding = encode(config, splits, is_refitted := len(truth) < _REFITTED_ROWS)
    task, bag = encoding.task, encoding.tokenizer.bag
    assert bag
    matrices = {name: bag_matrix(part, bag) for name, part in encoding.parts.items()}
    weights = class_weights(task, truth, options.class_weight == "balanced")[task.strata(truth)]
    folds = fold_numbers(text_hashes(data), task.strata(truth), options.seed)
    is_validation = np.arange(len(truth)) >= len(encoding.parts["train"].rows)
    x = vstack([matrices["train"], matrices["validation"]], "csr")
    problem = Problem(task, outputs, x, truth, weights, folds, is_validation)

    settings = best_regularization(problem, options.seed, progress)
    held_out = problem.held_out(settings, progress)
    linear = held_out.calibrated(problem.solve(settings, progress) if is_refitted else held_out.last_model)
    model = build(encoding.config, task.name, outputs)
    model.set_weights([linear.kernel, linear.bias])

    def score(name: str) -> Scores:
        if name == "validation":
            rows = is_validation[held_out.rows]
            return Scores.of(task, held_out.scores[rows], truth[held_out.rows[rows]], splits.labels)
        scores = problem.probabilities(linear.margins(matrices[name]))
        return Scores.of(task, scores, encoding.parts[name].truth, splits.labels)

    thresholds: tuple[float, ...] = ()
    if is_refitted and task.name is not TaskName.REGRESSION:
        with suppress(EdgeclfError):  # no answer was right
            thresholds = task.with_best_thresholds(held_out.scores, truth[held_out.rows]).thresholds
    solution = Solution(settings, problem.is_cross_validated, is_refitted)
    return Fitted(model, encoding, score, solution=solution, thresholds=thresholds)


def _with_adam(
    config: ModelConfig, options: TrainOptions, splits: Splits, notes: list[str], progress: Progress
) -> Fitted:
    encoding, table = encode(config, splits), None
    config = with_schedule(encoding.config, len(encoding.parts["train"].rows))
    if options.embeddings and not config.counts_words:
        progress(f"Reading {options.embeddings}")
        vocabulary = encoding.tokenizer.vocabulary
        table, found = initial_table(options.embeddings, vocabulary, config.words or 0, options.seed)
        config = replace(config, columns=table.shape[1])
        notes.append(f"{options.embeddings} has vectors for {found:,} of the {len(vocabulary):,} words.")
    encoding = replace(encoding, config=config)
    model = build(config, splits.task.name, len(splits.labels), table)
    trainer = Trainer(model, encoding, options.class_weight == "balanced", options.seed)
    return Fitted(model, encoding, lambda name: trainer.score(encoding.parts[name]), trainer.fit(progress))


def fit(arch: str, options: TrainOptions, splits: Splits, notes: list[str], progress: Progress) -> Fitted:
    config = options.model_config(arch)
    keras.utils.set_random_seed(options.seed)
    if options.uses_solver(config):
        return _with_solver(config, options, splits, progress)
    return _with_adam(config, options, splits, notes, progress)
