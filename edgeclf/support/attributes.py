"""Temporary patches to other libraries' objects, for behaviour that they have no setting for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def replaced_attribute(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Set an attribute for the duration of the block."""
    own = vars(owner).copy()
    setattr(owner, name, value)
    try:
        yield
    finally:
        if name in own:
            setattr(owner, name, own[name])
        else:  # the attribute was inherited from the class
            delattr(owner, name)
