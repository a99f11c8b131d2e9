"""The general route, which uses the stock converters for models that a Network cannot represent."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgeclf.export.routes.route import ModelFile, Route
from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.head import to_probabilities
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.models.tf_graph import freeze, ids_of_shape
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers.format import Format
from edgeclf.writers.stock.converter import convert


@dataclass(frozen=True)
class GeneralRoute(Route):
    model: KerasModel
    mode: QuantizationMode
    _converted: dict[str, dict[QuantizationMode, bytes]] = field(default_factory=dict)

    def is_fastest(self, format: Format) -> bool:
        return format.stock.is_fastest(self.float_content(format))

    def notes(self, format: Format, content: bytes) -> list[str]:
        return format.stock.compatibility_notes(content)

    def _probabilities(self, ids: Any) -> Any:
        if np.isfinite(self.edge_cases.scores).all():
            return self._keras_probabilities(ids)
        # In Keras, the masked mean of an empty text is NaN. The exported file gives uniform scores instead.
        empty = 1 - tf.minimum(tf.reduce_max(ids, 1, keepdims=True), 1)
        is_empty = tf.cast(empty, tf.float32)
        return self._keras_probabilities(ids + empty) * (1 - is_empty) + is_empty / self.model.outputs

    def _keras_probabilities(self, ids: Any) -> Any:
        return to_probabilities(tf.cast(self.model.on_ids(ids), tf.float32), self.model.head, keras.ops)

    def _files(self, format: Format, mode: QuantizationMode) -> dict[QuantizationMode, bytes]:
        """Return the float32 file and the quantized file, which come from one cached run of the converter."""
        if mode not in self._converted.get(format.name, ()):
            input_shape = [None if format.takes_batches else 1, self.reference.ids.shape[1]]
            frozen = freeze(self._probabilities, ids_of_shape(input_shape))
            self._converted[format.name] = convert(frozen, format, mode, self.model.name)
        return self._converted[format.name]

    def float_content(self, format: Format) -> bytes:
        return (self._converted.get(format.name) or self._files(format, self.mode))[QuantizationMode.NONE]

    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        content = self._files(format, mode)[mode]
        counts = format.stock.weight_counts(content)
        int8_percent = 100 * counts[QuantizationMode.INT8] / max(counts.total(), 1)
        return self.check_quantized(format, mode, content, int8_weights=int8_percent, int8_arithmetic=None)
