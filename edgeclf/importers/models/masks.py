"""Keras 3.16 changed what a mask does after a recurrent layer. A model must keep its training's rule."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from edgeclf.importers.frameworks import framework_of, is_a, keras
from edgeclf.importers.models.description import version_of
from edgeclf.support.attributes import replaced_attribute

# From this version on, Keras drops the mask after a layer that returns a sequence of states.
_DROPS_MASKS = (3, 16)
_CARRIERS = ("RNN", "Bidirectional", "TimeDistributed")
_IGNORE_MASKS = ("BatchNormalization", "TimeDistributed")  # at inference, though they take one


@contextmanager
def masks_as_in(version: tuple[int, ...]) -> Iterator[None]:
    """Make the Keras 3 layers that are built in this block treat masks as that version of Keras did."""

    def fixed(layer: Any, ignored: bool = False) -> bool:
        """Serves as the getter too, since TensorFlow skips a setter whose value is already there."""
        layer._supports_masking = version < _DROPS_MASKS
        return version < _DROPS_MASKS

    with ExitStack() as changes:
        for name in _CARRIERS:
            setting = property(fixed, cast(Any, fixed))
            changes.enter_context(
                replaced_attribute(getattr(keras.layers, name), "supports_masking", setting)
            )
        yield


def _in_order(model: Any) -> Iterator[tuple[Any, bool]]:
    """Yield each layer, and whether its model records which layers get a mask."""
    for layer in model.layers:
        if is_a(layer, "Model"):
            yield from _in_order(layer)
        else:
            yield layer, is_a(model, "Functional") and not is_a(model, "Sequential")


def version_dependent_layer(model: Any) -> str | None:
    """Name a layer of a live model whose mask depends on which Keras trained it, if that is unknown."""
    if framework_of(model) is not keras or getattr(model, "history", None):  # fit() ran in this Keras
        return None
    # An older Keras adds the mask to a Functional model as it loads. A newer one keeps what is recorded.
    keeps_record = version_of(keras.__version__) >= _DROPS_MASKS
    masked = after_carrier = False
    for layer, recorded in _in_order(model):
        reads_mask = layer._call_has_mask_arg or is_a(layer, "MultiHeadAttention", "GroupQueryAttention")
        if (
            after_carrier
            and reads_mask
            and not is_a(layer, *_IGNORE_MASKS)
            and not (recorded and keeps_record)
        ):
            return str(layer.name)
        if getattr(layer, "mask_zero", False) or is_a(layer, "Masking"):
            masked = True
        elif is_a(layer, *_CARRIERS) and getattr(layer, "return_sequences", True):
            after_carrier = masked
        elif not recorded and not layer.supports_masking:
            masked = after_carrier = False
    return None
