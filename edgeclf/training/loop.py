"""Epochs of Adam, until the validation split stops improving. The best weights are restored."""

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
from edgeclf.training.designs import ModelConfig
from edgeclf.training.encoding import Encoded, EncodedData
from edgeclf.training.report import Epoch, Scores

_SMALL_DATA = 10_000
_PATIENT_STEPS, _PATIENCE = 600, (2, 20)
_SAMPLES = 16  # of the weights in an epoch
_LOWER_LOSS = 0.99
_SCORED_TOGETHER = 256
_SECONDS_A_BAR = 2


def device_name() -> str:
    gpus = tf.config.list_physical_devices("GPU")
    if not gpus:
        return "the CPU (TensorFlow sees no GPU)"
    return f"a GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name', gpus[0].name)})"


def with_schedule(design: ModelConfig, rows: int) -> ModelConfig:
    """Few texts make short epochs, so they get more patience."""
    size = design.batch_size or (32 if rows < _SMALL_DATA else 64)
    patience = design.patience or int(np.clip(math.ceil(_PATIENT_STEPS * size / rows), *_PATIENCE))
    return replace(design, batch_size=size, patience=patience)


def merit(scores: Scores, balanced: bool) -> tuple[float, float]:
    """The higher the better."""
    return scores.balanced_accuracy if balanced else scores.accuracy, -scores.loss


@dataclass
class History:
    epochs: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    step_seconds: list[float] = field(default_factory=list)
    interrupted: bool = False


class Trainer:
    def __init__(self, model: Any, encoding: EncodedData, balanced: bool, seed: int) -> None:
        self._model, self._encoding, self._balanced = model, encoding, balanced
        self._random, self._classes = np.random.default_rng(seed), len(encoding.words.labels or ())
        device = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
        self._scores = replace(load_keras_model(model, device=device), bag=encoding.words.bag).scores
        counts = np.maximum(np.bincount(encoding.parts["train"].truth, minlength=self._classes), 1)
        self._class_weights = counts.mean() / counts if balanced else np.ones(self._classes)
        self._optimizer = keras.optimizers.Adam(encoding.design.learning_rate)
        self._optimizer.build(model.trainable_variables)
        ids, truth = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int64)
        self._step = tf.function(self._learn, input_signature=[ids, truth])

    def _learn(self, ids: Any, truth: Any) -> tuple[Any, Any]:
        model, bag = self._model, self._encoding.words.bag
        with tf.GradientTape() as tape:
            output = model(bag.vectors(ids, model.input_shape[1]) if bag else ids, training=True)
            if self._classes == 2:
                losses = keras.losses.binary_crossentropy(tf.cast(truth[:, None], tf.float32), output)
            else:
                losses = keras.losses.sparse_categorical_crossentropy(truth, output)
            loss = tf.reduce_mean(losses * tf.gather(self._class_weights.astype(np.float32), truth))
        self._optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return losses, output

    def score(self, part: Encoded) -> Scores:
        order = np.argsort(part.sizes, kind="stable")
        batches = np.array_split(order, math.ceil(len(order) / _SCORED_TOGETHER))
        scores: Array = np.concatenate([self._scores(part.ids(rows)) for rows in batches])
        truth, predicted = part.truth[order], scores.argmax(axis=1)
        counts = confusion(truth, predicted, self._classes)
        return Scores(
            len(order),
            float(-np.log(np.maximum(scores[np.arange(len(order)), truth], 1e-7)).mean()),
            float(100 * np.mean(predicted == truth)),
            balanced_accuracy(counts),
            macro_f1(truth, predicted, self._classes),
            counts,
        )

    def _epoch(self, history: History, progress: Progress) -> tuple[float, float, list[Array]]:
        """The loss, the accuracy, and the weights to judge: their mean is free of the last steps' noise."""
        design, part = self._encoding.design, self._encoding.parts["train"]
        batches = list(part.batches(design.batch_size or 1, self._random, by_length=design.mask))
        title = f"{design.arch}, epoch {len(history.epochs) + 1}"
        rows, loss, right, shown = 0, 0.0, 0, perf_counter()
        sampled = set(
            range(len(batches), 0, -math.ceil(len(batches) / _SAMPLES) if design.average else -len(batches))
        )
        mean = [np.zeros(each.shape, np.float32) for each in self._model.weights]
        for done, batch in enumerate(batches, 1):
            start = perf_counter()
            losses, output = (each.numpy() for each in self._step(part.ids(batch), part.truth[batch]))
            history.step_seconds.append(perf_counter() - start)
            rows, loss = rows + len(batch), loss + float(losses.sum())
            right += int((to_probabilities(output, "linear").argmax(axis=1) == part.truth[batch]).sum())
            if done in sampled:
                mean = [
                    total + each / len(sampled)
                    for total, each in zip(mean, self._model.get_weights(), strict=True)
                ]
            if start > shown + _SECONDS_A_BAR:
                shown = start
                progress(
                    Detail(
                        f"{title}: loss {loss / rows:.3f}, accuracy {right / rows:.1%}", done / len(batches)
                    )
                )
        return loss / rows, 100 * right / rows, mean

    def fit(self, progress: Progress) -> History:
        design, history = self._encoding.design, History()
        best: tuple[int, tuple[float, float], list[Array]] | None = None
        lowest_loss, improved = math.inf, 0
        try:
            for epoch in range(1, design.epochs + 1):
                loss, accuracy, weights = self._epoch(history, progress)
                latest = self._model.get_weights()
                self._model.set_weights(weights)
                found = self.score(self._encoding.parts["validation"])
                self._model.set_weights(latest)
                if not math.isfinite(found.loss + sum(float(each.sum()) for each in weights)):
                    break
                history.epochs.append(Epoch(loss, accuracy, found.loss, found.accuracy))
                if best is None or merit(found, self._balanced) > best[1]:
                    best, improved = (epoch, merit(found, self._balanced), weights), epoch
                # Accuracy can stand still while a model gets going, so a lower loss counts too.
                if found.loss < _LOWER_LOSS * lowest_loss:
                    lowest_loss, improved = found.loss, epoch
                step = f"validation loss {found.loss:.3f}, accuracy {found.accuracy:.1f}%"
                progress(Detail(f"{design.arch}, epoch {epoch}: {step}" + " (best)" * (best[0] == epoch)))
                if epoch - improved >= (design.patience or 1):
                    break
        except (KeyboardInterrupt, SystemExit):
            if not history.step_seconds:
                raise
            history.interrupted = True
        if best:
            history.best_epoch = best[0]
            self._model.set_weights(best[2])
        elif not history.interrupted:
            raise EdgeclfError(f"Training {design.arch} diverged in its first epoch. Lower --learning-rate.")
        return history
