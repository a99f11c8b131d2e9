"""Runs a bundle's synthetic self-check examples on this machine."""

import json
import os
from dataclasses import dataclass

import numpy as np

from edgeclf.runtime.backends import installed_library, missing_runtime
from edgeclf.runtime.bundle import MANIFEST, SELF_CHECK, Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError

# The int8 tolerance is wide because integer kernels round differently on different CPUs.
_FLOAT_TOLERANCE, _INT8_TOLERANCE = 0.001, 0.05


@dataclass(frozen=True)
class SelfCheckResult:
    """The result of the self-check for one format."""

    backend: str
    library: str | None  # None if no library for this format is installed, so nothing ran
    examples: int = 0
    wrong_ids: int = 0  # the number of examples whose token ids differ
    largest_difference: float = 0
    tolerance: float = 0

    @property
    def failed(self) -> bool:
        return bool(self.wrong_ids) or not self.largest_difference <= self.tolerance


def _run_examples(bundle: Bundle, backend: str) -> SelfCheckResult:
    if (library := installed_library(backend)) is None:
        return SelfCheckResult(backend, None)
    classifier = Classifier.load(bundle.folder, backend)
    wrong_ids, differences = 0, []
    for example in json.loads(bundle.read(SELF_CHECK)):
        if example["text"] is not None:
            wrong_ids += classifier.encode(example["text"]).tolist() != example["ids"]
        scores = list(classifier.predict_ids(example["ids"]).scores.values())
        differences.append(np.abs(np.subtract(scores, example["scores"][backend])).max())
    tolerance = _INT8_TOLERANCE if bundle.quantization.is_integer else _FLOAT_TOLERANCE
    return SelfCheckResult(
        backend, library, len(differences), wrong_ids, float(np.max(differences)), tolerance
    )


def verify(path: str | os.PathLike[str]) -> list[SelfCheckResult]:
    """Verify the checksums, and run the self-check for each format of the bundle.

    Raise EdgeclfError if the bundle is damaged, or if no installed library can run it.
    """
    bundle = Bundle(path)
    if bundle.manifest.settings_checksum not in (None, bundle.manifest.current_settings_checksum):
        raise EdgeclfError(
            f"The labels or text settings in {bundle.folder / MANIFEST} were changed after export. "
            "To change them, export the model again."
        )
    for name in bundle.checksums:
        if bundle.path(name).exists():  # an app may leave out the files that it does not use
            bundle.read(name)
    if not any(map(installed_library, bundle.formats)):
        raise missing_runtime(*bundle.formats)
    try:
        return [_run_examples(bundle, backend) for backend in bundle.formats]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise EdgeclfError(f"The self-check of {bundle.folder} is damaged: {error!r}") from None
