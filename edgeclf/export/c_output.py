"""What exporting C needs beyond the other formats: its refusals, its tokenizer, and the check from text."""

from collections.abc import Sequence

import numpy as np

from edgeclf.export.check.synthetic import self_check_examples
from edgeclf.export.options import ExportOptions
from edgeclf.export.resolve import ResolvedModel
from edgeclf.reports.units import size
from edgeclf.runtime.c_compiler import NO_COMPILER, find_compiler
from edgeclf.runtime.c_source import CSource
from edgeclf.runtime.errors import EdgeclfError, LimitError, shortened
from edgeclf.runtime.tokenizer import Tokenizer, to_utf8
from edgeclf.writers.c.format import c_format, compiled
from edgeclf.writers.c.source import TextInterface
from edgeclf.writers.format import Format

_DECIDED_TEXTS = 500  # on which the labels that the C picks from its scores are checked


def check_c_is_possible(unsupported_reason: str | None) -> None:
    """Raise an error, before any slow work, if the model needs the general route or there is no compiler."""
    if unsupported_reason:
        raise EdgeclfError(
            f"{unsupported_reason}\nSo this model needs the general route, which cannot write C. "
            "Leave c out of --format."
        )
    if not find_compiler():
        raise EdgeclfError(f"Export compiles the C to check it. {NO_COMPILER}")


def format_for(options: ExportOptions, resolved: ResolvedModel) -> Format:
    """Return the C format with this model's tokenizer and labels."""
    spec, vocabulary, id_count = resolved.spec, resolved.vocabulary, resolved.model.id_count
    examples = self_check_examples(spec, vocabulary, id_count)
    labels, rule = resolved.reference.labels, resolved.reference.task.rule
    return c_format(TextInterface(options.c_name, labels, spec, vocabulary, id_count, examples, rule))


def check_from_text(content: bytes, resolved: ResolvedModel) -> None:
    """Raise an error unless the C answers each text exactly as it answers the ids that Keras was given."""
    backend = compiled(content)[0]
    texts: Sequence[str] = resolved.texts
    for text, ids in zip(texts, Tokenizer(resolved.spec, resolved.vocabulary).rows(texts), strict=True):
        if not np.array_equal(backend.encode(to_utf8(text)), ids):
            raise _fault(f"gives other token ids than Python for {shortened(text)!r}")
    labels, rule = resolved.reference.labels, resolved.reference.task.rule
    for text in texts[:_DECIDED_TEXTS]:
        result, (best, applying) = (
            rule.result(labels, *backend.classify(to_utf8(text))),
            backend.answer(to_utf8(text)),
        )
        if [*labels, None][best] != result.label or {labels[each] for each in applying} != set(result.labels):
            raise _fault(f"gives other labels than Python for {shortened(text)!r}")
    if not backend.passes_self_check():
        raise _fault("fails its own self-check")


def _fault(problem: str) -> LimitError:
    return LimitError(
        f"The compiled C {problem}.\nNothing was written. Either edgeclf or the compiler is at fault; "
        "to try another compiler, set CC."
    )


def memory_note(name: str, content: bytes) -> str:
    """Return a sentence on the flash and RAM that a C file needs."""
    flash, workspace = compiled(content)[1], CSource.split(content).macro("WORKSPACE_BYTES")
    return (
        f"With its tokenizer, {name} needs {size(flash)} of flash, as compiled for this machine, "
        f"and {size(workspace)} of RAM for each thread's workspace."
    )
