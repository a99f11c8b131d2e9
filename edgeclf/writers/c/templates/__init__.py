"""The parts of the output that are written in C by hand: the primitives, the tokenizer and the interface."""

from importlib.resources import files
from string import Template


def template(name: str, /, **values: object) -> str:
    """Return a file of this folder, with each ${placeholder} filled in."""
    return Template((files(__name__) / name).read_text("utf-8")).substitute(values)
