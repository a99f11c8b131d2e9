"""The training loop: Adam with early stopping on the validation split. The best weights are restored."""

import math
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.head import to_probabilities
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.metrics.classification import balanced_accuracy, confusion, macro_f1
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Detail, Progress
from edgeclf.training.encoding import EncodedData, EncodedSplit
from edgeclf.training.model_config import ModelConfig
from edgeclf.training.report import Epoch, Scores

_SMALL_DATA = 10_000  # texts; smaller data sets get a smaller default batch size
_PATIENCE_STEPS, _PATIENCE_RANGE = 600, (2, 20)  # the default patience in steps, and its bounds in epochs
_SNAPSHOTS = 16  # of the weights per epoch, for averaging
_LOSS_IMPROVEMENT = 0.99  # the loss counts as improved below this share of its lowest value
_SCORING_BATCH_SIZE = 256
_PROGRESS_SECONDS = 2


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
    """Return the key by which epochs and architectures are ranked: accuracy first, and then lower loss."""
    return scores.balanced_accuracy if balanced else scores.accuracy, -scores.loss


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
        self._random, self._classes = np.random.default_rng(seed), len(encoding.tokenizer.labels or ())
        device = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
        self._scores = replace(load_keras_model(model, device=device), bag=encoding.tokenizer.bag).scores
        counts = np.maximum(np.bincount(encoding.parts["train"].truth, minlength=self._classes), 1)
        self._class_weights = counts.mean() / counts if balanced else np.ones(self._classes)
        self._optimizer = keras.optimizers.Adam(encoding.config.learning_rate)
        self._optimizer.build(model.trainable_variables)
        ids, truth = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int64)
        self._step = tf.function(self._train_step, input_signature=[ids, truth])

    def _train_step(self, ids: Any, truth: Any) -> tuple[Any, Any]:
        model, bag = self._model, self._encoding.tokenizer.bag
        with tf.GradientTape() as tape:
            output = model(bag.vectors(ids, model.input_shape[1]) if bag else ids, training=True)
            if self._classes == 2:
                losses = keras.losses.binary_crossentropy(tf.cast(truth[:, None], tf.float32), output)
            else:
                losses = keras.losses.sparse_categorical_crossentropy(truth, output)
            loss = tf.reduce_mean(losses * tf.gather(self._class_weights.astype(np.float32), truth))
        self._optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return losses, output

    def score(self, part: EncodedSplit) -> Scores:
        """Evaluate the model's current weights on one split."""
        order = np.argsort(part.sizes, kind="stable")
        batches = np.array_split(order, math.ceil(len(order) / _SCORING_BATCH_SIZE))
        scores: Array = np.concatenate([self._scores(part.ids(rows)) for rows in batches])
        truth, predicted = part.truth[order], scores.argmax(axis=1)
        counts = confusion(truth, predicted, self._classes)
        loss = float(-np.log(np.maximum(scores[np.arange(len(order)), truth], 1e-7)).mean())
        accuracy, f1 = float(100 * np.mean(predicted == truth)), macro_f1(truth, predicted, self._classes)
        return Scores(len(order), loss, accuracy, balanced_accuracy(counts), f1, counts)

    def _epoch(self, history: History, progress: Progress) -> tuple[float, float, list[Array]]:
        """Train for one epoch. Return the loss, the accuracy and the weights to validate.

        Unless averaging is off, those weights are a mean over the epoch, which smooths out the steps' noise.
        """
        config, part = self._encoding.config, self._encoding.parts["train"]
        batches = list(part.batches(config.batch_size or 1, self._random, by_length=config.mask))
        title = f"{config.arch}, epoch {len(history.epochs) + 1}"
        rows, loss, correct, shown = 0, 0.0, 0, perf_counter()
        interval = math.ceil(len(batches) / _SNAPSHOTS) if config.average else len(batches)
        snapshots = range(len(batches), 0, -interval)
        mean = [np.zeros(each.shape, np.float32) for each in self._model.weights]
        for done, batch in enumerate(batches, 1):
            start = perf_counter()
            losses, output = (each.numpy() for each in self._step(part.ids(batch), part.truth[batch]))
            history.step_seconds.append(perf_counter() - start)
            rows, loss = rows + len(batch), loss + float(losses.sum())
            correct += int((to_probabilities(output, "linear").argmax(axis=1) == part.truth[batch]).sum())
            if done in snapshots:
                weights = self._model.get_weights()
                mean = [total + each / len(snapshots) for total, each in zip(mean, weights, strict=True)]
            if start > shown + _PROGRESS_SECONDS:
                shown = start
                status = f"{title}: loss {loss / rows:.3f}, accuracy {correct / rows:.1%}"
                progress(Detail(status, done / len(batches)))
        return loss / rows, 100 * correct / rows, mean

    def fit(self, progress: Progress) -> History:
        """Train until early stopping or Ctrl-C, and leave the best epoch's weights in the model."""
        config, history = self._encoding.config, History()
        best_key, best_weights = None, None
        lowest_loss, improved = math.inf, 0
        try:
            for epoch in range(1, config.epochs + 1):
                loss, accuracy, weights = self._epoch(history, progress)
                latest = self._model.get_weights()
                self._model.set_weights(weights)
                found = self.score(self._encoding.parts["validation"])
                self._model.set_weights(latest)
                if not math.isfinite(found.loss + sum(float(each.sum()) for each in weights)):
                    break
                history.epochs.append(Epoch(loss, accuracy, found.loss, found.accuracy))
                key = ranking_key(found, self._balanced)
                if best_key is None or key > best_key:
                    history.best_epoch, best_key, best_weights = epoch, key, weights
                    improved = epoch
                # Accuracy can plateau early in training, so a lower loss also resets the patience.
                if found.loss < _LOSS_IMPROVEMENT * lowest_loss:
                    lowest_loss, improved = found.loss, epoch
                mark = " (best)" if history.best_epoch == epoch else ""
                status = f"validation loss {found.loss:.3f}, accuracy {found.accuracy:.1f}%{mark}"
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
        return history
