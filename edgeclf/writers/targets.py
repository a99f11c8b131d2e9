"""The device to tune for: "any", "cpu", or a board's profile."""

from edgeclf.profiles import find_profile

_WORKSTATIONS = ("any", "cpu")


def has_dot_product(target: str) -> bool:
    """Whether to count on an int8 dot-product instruction. Raises for an unknown target."""
    return target in _WORKSTATIONS or find_profile(target, _WORKSTATIONS).has_dot_product


def vector_lanes(target: str) -> int:
    """The outputs that a matrix product computes at once, used or not."""
    return 16 if target == "cpu" else 8
