"""Whether a tokenizer file belongs to the model, as far as that shows without labelled data."""

from pathlib import Path

import numpy as np

from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.training_run import run_that_wrote
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

_FEWEST_ROWS, _SPARE_SHARE = 30, 0.05
_ABOVE_NOISE = 1.5


def check_training_run(options: ExportOptions, model: KerasModel, words: ImportedTokenizer) -> None:
    """A text.json may serve its model after a move or more training, but never another model."""
    given = words.training_run
    if given is None or (isinstance(options.model, Path) and given.wrote(options.model)):
        return
    own = run_that_wrote(options.model) if isinstance(options.model, Path) else None
    if own:
        raise EdgeclfError(
            f"{given.text_file} belongs to another model. {model.name} has its own, {own.text_file}: "
            "leave out --tokenizer."
        )
    id_count = model.width + words.first_id if model.bag and model.width else model.id_count
    fits = not words.vocabulary or max(words.vocabulary.values()) + 1 == id_count
    if not fits or bool(model.bag) != bool(words.bag):
        raise EdgeclfError(
            f"{given.text_file} belongs to another model: its vocabulary is not the input of {model.name}."
        )


def _were_trained(rows: Array) -> bool:
    """Untrained rows are noise, whose largest singular value is known. Training raises it."""
    centred = rows.astype(np.float64) - rows.mean(axis=0)
    noise = centred.std() * np.sqrt(rows.shape).sum()
    return bool(np.sqrt(np.linalg.eigvalsh(centred.T @ centred)[-1].clip(0)) > _ABOVE_NOISE * noise > 1e-6)


def check_spare_rows(
    options: ExportOptions, model: KerasModel, words: ImportedTokenizer, notes: list[str]
) -> None:
    """An embedding may be larger than its vocabulary, but then training never touched the spare rows."""
    if words.training_run or not words.vocabulary:
        return
    used = max(max(words.vocabulary.values()), len(words.seen_words)) + 1
    for table in model.embeddings:
        spare = table[used:]
        is_many = len(spare) >= max(_FEWEST_ROWS, _SPARE_SHARE * len(table))
        if is_many and not options.insist and _were_trained(spare):
            raise EdgeclfError(
                f"{options.tokenizer} does not look like the tokenizer of {model.name}: its ids end at "
                f"{used - 1:,}, but the embedding was trained on ids up to {len(table) - 1:,}. Pass the "
                "tokenizer of training, labelled --data to confirm this one, or --insist."
            )
    notes.append(
        f"{options.tokenizer} has {len(words.vocabulary):,} words, and the model has room for "
        f"{model.id_count:,}. Only labelled --data can show that they belong together."
    )
