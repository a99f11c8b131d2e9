"""Detects bundles that predate a later run of `train`, whose test split may hold their training texts."""

import os
from pathlib import Path

from edgeclf.importers.models.source import checksum_and_size
from edgeclf.importers.tokenizers.training_run import TEXT_FILE, read_training_run
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError


def refuse_if_stale(bundle: Bundle) -> None:
    """Raise if the model or the splits in the bundle's training folder have changed since the export."""
    source = ExportRecord.of(bundle).keras
    model = Path(os.path.realpath(bundle.folder / source.path))
    training = read_training_run(model.parent / TEXT_FILE)
    if training is None or not model.is_file():
        return
    if checksum_and_size(model, None)[0] != source.checksum:
        cause, remedy = f"{model} has changed since the export", "Export the model again"
    elif training.splits_were_redrawn:
        cause, remedy = f"a later run of train has redrawn the splits of {model}", "Export that run's model"
    else:
        return
    raise EdgeclfError(
        f"{bundle.folder} is stale: {cause}, so the folder's test split may hold texts that the bundle was "
        f"trained on. {remedy}, or move the bundle elsewhere and measure it on other --data."
    )
