"""Runs a bundle's synthetic self-check examples on this machine."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.runtime.backends import installed_library, missing_runtime
from edgeclf.runtime.bundle import MANIFEST, SELF_CHECK, Bundle
from edgeclf.runtime.c_compiler import NO_COMPILER, find_compiler
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.c_trust import UNTRUSTED, was_exported_here
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError

# The int8 tolerance is wide because integer kernels round differently on different CPUs.
FLOAT_TOLERANCE, INT8_TOLERANCE = 0.001, 0.05


def score_scale(scores: Any) -> float:
    """Return the factor for a tolerance: 1 for probabilities, and more for a regression's larger values."""
    return float(np.fmax.reduce(np.abs(scores), axis=None, initial=1))


@dataclass(frozen=True)
class SelfCheckResult:
    """The result of the self-check for one format."""

    backend: str
    library: str | None  # what ran the format, or None if it was skipped
    examples: int = 0
    wrong_ids: int = 0  # the number of examples whose token ids differ
    largest_difference: float = 0
    tolerance: float = 0
    why_skipped: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.wrong_ids) or not self.largest_difference <= self.tolerance


def _why_c_cannot_run(bundle: Bundle, trust_code: bool) -> str:
    if not bundle.path(file := bundle.model_file(C_FORMAT)).exists():
        return f"{bundle.folder / file} is not there."
    if not (trust_code or was_exported_here(bundle.read_model(file))):
        return UNTRUSTED
    return "" if find_compiler() else NO_COMPILER


def _run_examples(bundle: Bundle, backend: str, trust_code: bool) -> SelfCheckResult:
    if backend == C_FORMAT and (reason := _why_c_cannot_run(bundle, trust_code)):
        return SelfCheckResult(backend, None, why_skipped=reason)
    if (library := "this CPU" if backend == C_FORMAT else installed_library(backend)) is None:
        return SelfCheckResult(backend, None, why_skipped="No runtime for it is installed.")
    classifier = Classifier.load(bundle.folder, backend)
    wrong_ids, differences, examples = 0, [], json.loads(bundle.read(SELF_CHECK))
    for example in examples:
        if example["text"] is not None:
            wrong_ids += classifier.encode(example["text"]).tolist() != example["ids"]
        scores = list(classifier.predict_ids(example["ids"]).scores.values())
        differences.append(np.abs(np.subtract(scores, example["scores"][backend])).max())
    tolerance = INT8_TOLERANCE if bundle.quantization.is_integer else FLOAT_TOLERANCE
    tolerance *= score_scale([example["scores"][backend] for example in examples])
    return SelfCheckResult(
        backend, library, len(differences), wrong_ids, float(np.max(differences)), tolerance
    )


def verify(path: str | os.PathLike[str], trust_code: bool = False) -> list[SelfCheckResult]:
    """Verify the checksums, and run the self-check for each format of the bundle.

    C runs only if this user exported it, or with `trust_code`. Raise EdgeclfError if the bundle is damaged,
    or if none of its formats can run.
    """
    bundle = Bundle(path)
    if bundle.manifest.settings_checksum not in (None, bundle.manifest.current_settings_checksum):
        raise EdgeclfError(
            f"The labels or settings in {bundle.folder / MANIFEST} were changed after export. "
            "To change them, export the model again."
        )
    for name in bundle.checksums:
        if bundle.path(name).exists():  # an app may leave out the files that it does not use
            bundle.read(name)
    try:
        results = [_run_examples(bundle, backend, trust_code) for backend in bundle.formats]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise EdgeclfError(f"The self-check of {bundle.folder} is damaged: {error!r}") from None
    if any(each.library for each in results):
        return results
    reasons = [str(missing_runtime(*bundle.manifest.backends))] if bundle.manifest.backends else []
    reasons += [f"Cannot run its C. {each.why_skipped}" for each in results if each.backend == C_FORMAT]
    raise EdgeclfError("\n".join(reasons))
