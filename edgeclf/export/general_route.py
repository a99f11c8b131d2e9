"""The files of a model that no Network can hold, from the stock converters."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgeclf.export.files import ModelFile, Route, missed
from edgeclf.importers.frameworks import tf
from edgeclf.importers.keras_model import KerasModel
from edgeclf.importers.tf_graph import freeze
from edgeclf.writers.general import convert, int8_percent
from edgeclf.writers.onnx_converted import has_fused_recurrence


@dataclass(frozen=True)
class GeneralRoute(Route):
    model: KerasModel
    quantize: str
    _converted: dict[str, dict[str, bytes]] = field(default_factory=dict)

    @property
    def faster_format(self) -> str:
        """Once the files are written: TFLite, unless tf2onnx has turned a loop into one operator."""
        fused = "onnx" in self._converted and has_fused_recurrence(self._converted["onnx"]["none"])
        return "onnx" if fused else "tflite"

    def _probabilities(self, ids: Any) -> Any:
        if np.isfinite(self.edges.scores).all():
            return self._keras_probabilities(ids)
        # Keras's masked mean of an empty text is NaN. An app gets equal scores instead.
        empty = 1 - tf.minimum(tf.reduce_max(ids, 1, keepdims=True), 1)
        share = tf.cast(empty, tf.float32)
        return self._keras_probabilities(ids + empty) * (1 - share) + share / self.model.outputs

    def _keras_probabilities(self, ids: Any) -> Any:
        head = {"linear": tf.identity, "sigmoid": tf.sigmoid, "softmax": tf.nn.softmax}[self.model.head]
        scores = head(tf.cast(self.model.on_ids(ids), tf.float32))
        return tf.concat([1 - scores, scores], 1) if scores.shape[1] == 1 else scores

    def _files(self, format: str, kind: str) -> dict[str, bytes]:
        """One run of the converter gives the float32 file and the quantized one."""
        if kind not in self._converted.get(format, ()):
            shape = [1 if format == "tflite" else None, self.reference.ids.shape[1]]
            frozen = freeze(self._probabilities, shape)
            self._converted[format] = convert(frozen, format, kind, self.model.name)
        return self._converted[format]

    def float_content(self, format: str) -> bytes:
        return (self._converted.get(format) or self._files(format, self.quantize))["none"]

    def quantized_file(self, format: str, kind: str) -> ModelFile:
        content = self._files(format, kind)[kind]
        file, misses = self.checked(format, kind, content, int8_percent(format, content), None)
        if misses:
            raise missed(file, misses)
        return file
