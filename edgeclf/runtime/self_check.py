"""Replays a bundle's made-up examples on this machine."""

import json
import os
from dataclasses import dataclass

import numpy as np

from edgeclf.runtime.backends import installed_library, missing_runtime
from edgeclf.runtime.bundle import MANIFEST, SELF_CHECK, Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError

# Integer kernels round differently from one CPU to the next.
_FLOAT_TOLERANCE, _INT8_TOLERANCE = 0.001, 0.05


@dataclass(frozen=True)
class Replay:
    backend: str
    library: str | None  # None if none is installed, and nothing ran
    examples: int = 0
    wrong_ids: int = 0  # examples
    largest_difference: float = 0
    tolerance: float = 0

    @property
    def failed(self) -> bool:
        return bool(self.wrong_ids) or not self.largest_difference <= self.tolerance


def _replay(bundle: Bundle, backend: str) -> Replay:
    if (library := installed_library(backend)) is None:
        return Replay(backend, None)
    classifier, wrong, differences = Classifier.load(bundle.folder, backend), 0, []
    for example in json.loads(bundle.read(SELF_CHECK)):
        wrong += example["text"] is not None and classifier.encode(example["text"]).tolist() != example["ids"]
        scores = list(classifier.predict_ids(example["ids"]).scores.values())
        differences.append(np.abs(np.subtract(scores, example["scores"][backend])).max())
    tolerance = _INT8_TOLERANCE if bundle.quantization.is_integer else _FLOAT_TOLERANCE
    return Replay(backend, library, len(differences), wrong, float(np.max(differences)), tolerance)


def verify(path: str | os.PathLike[str]) -> list[Replay]:
    """For each format of the bundle. Raises EdgeclfError if it is damaged, or if nothing here can run it."""
    bundle = Bundle(path)
    if bundle.manifest.settings_checksum not in (None, bundle.manifest.current_settings_checksum):
        raise EdgeclfError(
            f"The labels or text settings in {bundle.folder / MANIFEST} were changed after export. "
            "To change them, export the model again."
        )
    for name in bundle.checksums:
        if bundle.path(name).exists():  # an app need not ship what it does not run
            bundle.read(name)
    if not any(map(installed_library, bundle.formats)):
        raise missing_runtime(*bundle.formats)
    try:
        return [_replay(bundle, backend) for backend in bundle.formats]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise EdgeclfError(f"The self-check of {bundle.folder} is damaged: {error!r}") from None
