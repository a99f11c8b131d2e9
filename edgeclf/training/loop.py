"""The training loop: Adam with early stopping on the validation split. The best weights are restored."""

import math
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.head import to_probabilities
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.processes import uninterrupted
from edgeclf.support.progress import Detail, Progress
from edgeclf.tasks import Task
from edgeclf.training.encoding import EncodedData, EncodedSplit
from edgeclf.training.model_config import ModelConfig
from edgeclf.training.report import Epoch, Scores

_SMALL_DATA = 10_000  # texts; smaller data sets get a smaller default batch size
_PATIENCE_STEPS, _PATIENCE_RANGE = 600, (2, 20)  # the default patience in steps, and its bounds in epochs
_SNAPSHOTS = 16  # of the weights per epoch, for averaging
_LOSS_IMPROVEMENT = 0.99  # the loss counts as improved below this share of its lowest value
_SCORING_BATCH_SIZE = 256
_PROGRESS_SECONDS = 2
_LOSSES = {  # by the activation of the last layer
    "sigmoid": keras.losses.binary_crossentropy,
    "softmax": lambda targets, output: keras.losses.sparse_categorical_crossentropy(targets[:, 0], output),
    "linear": keras.losses.mean_squared_error,
}


def device_name() -> str:
    """Describe the device that TensorFlow trains on."""
    gpus = tf.config.list_physical_devices("GPU")
    if not gpus:
        return "the CPU (TensorFlow sees no GPU)"
    return f"a GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name', gpus[0].name)})"


def with_schedule(config: ModelConfig, rows: int) -> ModelConfig:
    """Fill in the default batch size and patience. The shorter the epochs, the more patience."""
    size = config.batch_size or (32 if rows < _SMALL_DATA else 64)
    patience = config.patience or int(np.clip(math.ceil(_PATIENCE_STEPS * size / rows), *_PATIENCE_RANGE))
    return replace(config, batch_size=size, patience=patience)


def ranking_key(scores: Scores, balanced: bool) -> tuple[float, float]:
    """Return the key that ranks epochs and architectures: accuracy or micro-F1, and then lower loss."""
    quality = scores.balanced_accuracy if balanced else scores.quality if scores.rmse is None else 0
    return quality or 0, -scores.loss


def class_weights(task: Task, truth: Array, balanced: bool) -> Array:
    """Return the weight in the loss of each of the task's strata."""
    counts = np.bincount(task.strata(truth))
    return np.asarray(counts[counts > 0].mean() / np.maximum(counts, 1) if balanced else np.ones(len(counts)))


@dataclass
class History:
    """The record of one training run."""

    epochs: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    step_seconds: list[float] = field(default_factory=list)
    interrupted: bool = False


class Trainer:
    """Trains and scores one model. With `balanced`, every class has the same total weight in the loss."""

    def __init__(self, model: Any, encoding: EncodedData, balanced: bool, seed: int) -> None:
        self._model, self._encoding, self._balanced = model, encoding, balanced
        self._random, self._task, truth = (
            np.random.default_rng(seed),
            encoding.task,
            encoding.parts["train"].truth,
        )
        device = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
        self._keras = replace(
            load_keras_model(model, device=device, task=self._task.name), bag=encoding.tokenizer.bag
        )
        self._class_weights = class_weights(self._task, truth, balanced).astype(np.float32)
        # A regression learns standardized targets, so that one learning rate suits any unit.
        is_regression = self._task.name is TaskName.REGRESSION
        self._mean: float = float(truth.mean()) if is_regression else 0
        self._deviation: float = (float(truth.std()) or 1) if is_regression else 1
        self._optimizer = keras.optimizers.Adam(encoding.config.learning_rate)
        self._optimizer.build(model.trainable_variables)
        ids, targets = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None], tf.float32)
        self._step = tf.function(self._train_step, input_signature=[ids, targets, tf.TensorSpec([None])])

    def _train_step(self, ids: Any, targets: Any, weights: Any) -> Any:
        model, bag = self._model, self._encoding.tokenizer.bag
        with tf.GradientTape() as tape:
            output = model(bag.vectors(ids, model.input_shape[1]) if bag else ids, training=True)
            losses = _LOSSES[model.layers[-1].activation.__name__](targets, output)
            loss = tf.reduce_mean(losses * weights)
        self._optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return output

    @uninterrupted()  # TensorFlow's C++ can turn a KeyboardInterrupt into an error of another kind
    def _train_on(self, ids: Array, truth: Array) -> Array:
        """Take one step on a batch, and return its scores."""
        targets = ((truth.reshape(len(truth), -1) - self._mean) / self._deviation).astype(np.float32)
        output = self._step(ids, targets, self._class_weights[self._task.strata(truth)]).numpy()
        return np.asarray(to_probabilities(output, self._keras.head) * self._deviation + self._mean)

    def score(self, part: EncodedSplit) -> Scores:
        """Evaluate the model's current weights on one split."""
        order = np.argsort(part.sizes, kind="stable")
        batches = np.array_split(order, math.ceil(len(order) / _SCORING_BATCH_SIZE))
        scores = np.concatenate([self._keras.scores(part.ids(rows)) for rows in batches])
        return self._scores_of(scores * self._deviation + self._mean, part.truth[order])

    def _scores_of(self, scores: Array, truth: Array) -> Scores:
        return Scores.of(self._task, scores, truth, self._encoding.tokenizer.labels or [])

    @uninterrupted()
    def _validate(self, weights: list[Array]) -> Scores:
        """Score these weights on the validation split, and leave the model as it was."""
        latest = self._model.get_weights()
        self._model.set_weights(weights)
        found = self.score(self._encoding.parts["validation"])
        self._model.set_weights(latest)
        return found

    def _restore_units(self) -> None:
        """Make the last layer give the targets' own values, and not standardized ones."""
        kernel, bias = self._model.layers[-1].get_weights()
        self._model.layers[-1].set_weights([kernel * self._deviation, bias * self._deviation + self._mean])
        self._mean, self._deviation = 0, 1

    def _epoch(self, history: History, progress: Progress) -> tuple[Scores, list[Array]]:
        """Train for one epoch. Return its running scores, and the weights to validate.

        Unless averaging is off, those weights are a mean over the epoch, which smooths out the steps' noise.
        """
        config, part = self._encoding.config, self._encoding.parts["train"]
        batches = list(part.batches(config.batch_size or 1, self._random, by_length=config.mask))
        title = f"{config.arch}, epoch {len(history.epochs) + 1}"
        scores, loss, shown = [], 0.0, perf_counter()
        interval = math.ceil(len(batches) / _SNAPSHOTS) if config.average else len(batches)
        snapshots = range(len(batches), 0, -interval)
        mean = [np.zeros(each.shape, np.float32) for each in self._model.weights]
        for done, batch in enumerate(batches, 1):
            start = perf_counter()
            scores.append(self._train_on(part.ids(batch), part.truth[batch]))
            history.step_seconds.append(perf_counter() - start)
            loss += self._task.loss(scores[-1], part.truth[batch])
            if done in snapshots:
                with uninterrupted():
                    weights = self._model.get_weights()
                mean = [total + each / len(snapshots) for total, each in zip(mean, weights, strict=True)]
            if start > shown + _PROGRESS_SECONDS:
                shown = start
                progress(Detail(f"{title}: loss {loss / done:.3f}", done / len(batches)))
        return self._scores_of(np.concatenate(scores), part.truth[np.concatenate(batches)]), mean

    def fit(self, progress: Progress) -> History:
        """Train until early stopping or Ctrl-C, and leave the best epoch's weights in the model."""
        config, history = self._encoding.config, History()
        best_key, best_weights = None, None
        lowest_loss, improved = math.inf, 0
        try:
            for epoch in range(1, config.epochs + 1):
                running, weights = self._epoch(history, progress)
                found = self._validate(weights)
                if not math.isfinite(found.loss + sum(float(each.sum()) for each in weights)):
                    break
                history.epochs.append(
                    Epoch(running.loss, running.quality or 0, found.loss, found.quality or 0)
                )
                key = ranking_key(found, self._balanced)
                if best_key is None or key > best_key:
                    history.best_epoch, best_key, best_weights = epoch, key, weights
                    improved = epoch
                # Accuracy can plateau early in training, so a lower loss also resets the patience.
                if found.loss < _LOSS_IMPROVEMENT * lowest_loss:
                    lowest_loss, improved = found.loss, epoch
                mark = " (best)" if history.best_epoch == epoch else ""
                status = (
                    f"validation loss {found.loss:.3f}, {self._task.quality_name} {found.quality:.1f}%{mark}"
                )
                progress(Detail(f"{config.arch}, epoch {epoch}: {status}"))
                if epoch - improved >= (config.patience or 1):
                    break
        except (KeyboardInterrupt, SystemExit):
            if not history.step_seconds:
                raise
            history.interrupted = True
        if best_weights is not None:
            self._model.set_weights(best_weights)
        elif not history.interrupted:
            raise EdgeclfError(f"Training {config.arch} diverged in its first epoch. Lower --learning-rate.")
        self._restore_units()
        return history
