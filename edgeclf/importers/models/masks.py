"""Mask propagation after recurrent layers, which Keras 3.16 changed. A model keeps its training's rule."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from edgeclf.importers.frameworks import framework_of, is_a, keras
from edgeclf.importers.models.description import version_of
from edgeclf.support.attributes import replaced_attribute

# From this version on, Keras drops the mask after a layer that returns a sequence of states.
_DROPS_MASKS = (3, 16)
_SEQUENCE_LAYERS = ("RNN", "Bidirectional", "TimeDistributed")
_IGNORE_MASKS = ("BatchNormalization", "TimeDistributed")  # these accept a mask, but ignore it at inference


@contextmanager
def masks_as_in(version: tuple[int, ...]) -> Iterator[None]:
    """Make the Keras 3 layers that are built in this block treat masks as that version of Keras did."""

    def fixed(layer: Any, ignored: bool = False) -> bool:
        """Act as both getter and setter, since TensorFlow skips a setter if the value is unchanged."""
        layer._supports_masking = version < _DROPS_MASKS
        return version < _DROPS_MASKS

    with ExitStack() as changes:
        rule = property(fixed, cast(Any, fixed))
        for name in _SEQUENCE_LAYERS:
            changes.enter_context(replaced_attribute(getattr(keras.layers, name), "supports_masking", rule))
        yield


def _in_order(model: Any) -> Iterator[tuple[Any, bool]]:
    """Yield each layer, and whether its model records which layers get a mask."""
    for layer in model.layers:
        if is_a(layer, "Model"):
            yield from _in_order(layer)
        else:
            yield layer, is_a(model, "Functional") and not is_a(model, "Sequential")


def version_dependent_layer(model: Any) -> str | None:
    """Return the name of a live model's layer whose mask depends on which Keras version trained it.

    Return None if there is no such layer, or if the model was trained in this process.
    """
    if framework_of(model) is not keras or getattr(model, "history", None):  # fit() ran in this Keras
        return None
    # An older Keras adds the mask to a Functional model as it loads. A newer one keeps what is recorded.
    keeps_record = version_of(keras.__version__) >= _DROPS_MASKS
    masked = after_sequence_layer = False
    for layer, recorded in _in_order(model):
        accepts_mask = layer._call_has_mask_arg or is_a(layer, "MultiHeadAttention", "GroupQueryAttention")
        uses_mask = accepts_mask and not is_a(layer, *_IGNORE_MASKS)
        if after_sequence_layer and uses_mask and not (recorded and keeps_record):
            return str(layer.name)
        if getattr(layer, "mask_zero", False) or is_a(layer, "Masking"):
            masked = True
        elif is_a(layer, *_SEQUENCE_LAYERS) and getattr(layer, "return_sequences", True):
            after_sequence_layer = masked
        elif not recorded and not layer.supports_masking:
            masked = after_sequence_layer = False
    return None
