"""Checks that a tokenizer file belongs to the model, as far as is possible without labelled data."""

from pathlib import Path

import numpy as np

from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.training_run import run_that_wrote
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

# Unused embedding rows are tested only if there are at least this many, and this share of all rows.
_MIN_ROWS, _MIN_SHARE = 30, 0.05
_ABOVE_NOISE = 1.5  # rows count as trained if their largest singular value is this many times that of noise


def check_training_run(options: ExportOptions, model: KerasModel, imported: ImportedTokenizer) -> None:
    """Raise an error if a text.json from `train` is for another model.

    Its own model may have been moved or fine-tuned since.
    """
    given = imported.training_run
    if given is None or (isinstance(options.model, Path) and given.wrote(options.model)):
        return
    own = run_that_wrote(options.model) if isinstance(options.model, Path) else None
    if own:
        raise EdgeclfError(
            f"{given.text_file} belongs to another model. {model.name} has its own, {own.text_file}. "
            "Leave out --tokenizer."
        )
    id_count = model.width + imported.first_id if model.bag and model.width else model.id_count
    fits = not imported.vocabulary or max(imported.vocabulary.values()) + 1 == id_count
    if not fits or bool(model.bag) != bool(imported.bag):
        raise EdgeclfError(
            f"{given.text_file} belongs to another model: its vocabulary does not fit the input of "
            f"{model.name}. Pass that model's own text.json as --tokenizer."
        )


def _were_trained(rows: Array) -> bool:
    """Return whether embedding rows were changed by training.

    Untrained rows are random noise, whose largest singular value is predictable. Training raises it.
    """
    centred = rows.astype(np.float64) - rows.mean(axis=0)
    noise = centred.std() * np.sqrt(rows.shape).sum()
    return bool(np.sqrt(np.linalg.eigvalsh(centred.T @ centred)[-1].clip(0)) > _ABOVE_NOISE * noise > 1e-6)


def check_unused_rows(
    options: ExportOptions, model: KerasModel, imported: ImportedTokenizer, notes: list[str]
) -> None:
    """Raise an error if the embedding has trained rows that the tokenizer never uses.

    An embedding may be larger than its vocabulary, but then training cannot have changed the extra rows.
    """
    if imported.training_run or not imported.vocabulary:
        return
    used = max(max(imported.vocabulary.values()), len(imported.seen_words)) + 1
    for table in model.embeddings:
        unused = table[used:]
        is_many = len(unused) >= max(_MIN_ROWS, _MIN_SHARE * len(table))
        if is_many and not options.insist and _were_trained(unused):
            raise EdgeclfError(
                f"{options.tokenizer} does not look like the tokenizer of {model.name}: its ids end at "
                f"{used - 1:,}, but the embedding was trained on ids up to {len(table) - 1:,}. Pass the "
                "tokenizer used in training, labelled --data to confirm this one, or --insist."
            )
    notes.append(
        f"{options.tokenizer} has {len(imported.vocabulary):,} words, and the model accepts "
        f"{model.id_count:,} token ids. Only labelled --data can show that they belong together."
    )
