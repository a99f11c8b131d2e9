"""Conversion of other libraries' exceptions to errors for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgeclf.runtime.errors import EdgeclfError, root_cause

# What Python raises when code indexes or converts parsed content that has an unexpected structure.
MALFORMED_CONTENT = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
COPY_AGAIN = "Copy or save it again."

_Kinds = type[Exception] | tuple[type[Exception], ...]


def explained(problem: str, error: Exception, fix: str = "") -> EdgeclfError:
    """Return an EdgeclfError that reads "problem: root cause of `error`. fix"."""
    return EdgeclfError(f"{problem}: {root_cause(error).removesuffix('.')}. {fix}".rstrip())


@contextmanager
def reported_as(problem: str, fix: str = "", kinds: _Kinds = Exception) -> Iterator[None]:
    """Raise the block's exceptions of `kinds` as `explained` errors. An EdgeclfError passes unchanged."""
    try:
        yield
    except EdgeclfError:
        raise
    except kinds as error:
        raise explained(problem, error, fix) from None
