"""Resolves an export's tokenizer, labels, padding and length, and computes Keras's reference scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.data import Data, DataOptions, read_data
from edgeclf.export.check.ambiguity import check_linear_output
from edgeclf.export.check.synthetic import random_ids
from edgeclf.export.check.text_step import check_coverage, check_tokenizer
from edgeclf.export.check.variations import MIN_TEXTS_FOR_AGREEMENT, TEXTS_WITH_VARIATIONS, make_variations
from edgeclf.export.infer.bag_counting import choose_bag_counting
from edgeclf.export.infer.label_names import confirm_label_names, initial_label_names
from edgeclf.export.infer.length import candidate_lengths, choose_length
from edgeclf.export.infer.padding import apply_given_sides, infer_missing_sides
from edgeclf.export.infer.task import choose_task, with_auto_threshold
from edgeclf.export.infer.texts import TokenizedTexts
from edgeclf.export.infer.tokenizer import load_tokenizer
from edgeclf.export.options import AUTO, ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage, Truncation
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer
from edgeclf.tasks.reference import Reference

_DATA_ROWS = 5000  # the most texts that the files are checked on
_GENERATED_ROWS = 300  # rows of random token ids, used when there is no data


@dataclass(frozen=True)
class ResolvedModel:
    """A Keras model with its final tokenizer, labels and sequence length, and the scores to check against."""

    model: KerasModel  # a bag-of-words model has its counting mode set
    spec: TextSpec
    vocabulary: dict[str, int]
    reference: Reference
    truncation: Truncation | None = None
    length_was_chosen: bool = False  # by export, because neither the model nor the user gave one
    coverage: Coverage | None = None
    same_ids_as_keras: bool = False
    texts: Sequence[str] = ()  # those that the reference was computed from


def resolve_model(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> ResolvedModel:
    """Take each setting from the options or files, or else infer it from the data, and check it.

    A sentence on each choice is appended to `notes`.
    """
    imported = load_tokenizer(options, model, data, notes)
    options = replace(options, labels=options.labels or imported.labels)
    if (training := imported.training_run) and not model.task and training.task is not TaskName.SINGLE_LABEL:
        model = replace(model, task=training.task)
    model, task = choose_task(options, model, data, notes)
    task = task.for_text(imported.spec)
    labels = initial_label_names(options, data, task, model.outputs, notes)
    if options.threshold == AUTO and not (data and data.labels):
        raise EdgeclfError(f"--threshold {AUTO} needs labelled --data. Pass that, or a score.")
    texts = None
    fitted_on_data = training if training and data and training.fitted_digest == data.digest else None
    if data:
        task.truth(data, labels.names)  # checks the labels of all rows, not only the sampled ones
        data.check_ids(model.id_count)
        data = data.sample(_DATA_ROWS)
        sequences = _token_sequences(data, imported, notes)
        texts = TokenizedTexts(model, sequences, task.truth(data, labels.names), task)
    same_ids = check_tokenizer(options, model, imported, data)
    coverage = check_coverage(options, imported, data, texts, notes) if data and texts else None
    if model.bag:
        model = replace(model, bag=choose_bag_counting(imported, options, model, texts, notes))
        texts = texts and replace(texts, model=model)

    # A data file of token ids shows the length and padding, unless `train` has recorded them.
    given_ids = data.ids if data and not imported.training_run else None
    recorded_length = given_ids.length if given_ids else imported.length
    requested_length = options.length or (None if model.length else recorded_length)
    lengths = candidate_lengths(requested_length, model, texts)
    spec = replace(imported.spec, length=lengths[0])
    if model.bag:
        spec = replace(spec, padding="post", truncating="post")
    elif given_ids and given_ids.padding and not options.padding:
        options = replace(options, padding=given_ids.padding)
        notes.append(f"Chose --padding {given_ids.padding}, because the ids in the data are padded that way.")
    spec = apply_given_sides(spec, options, texts)
    if not (imported.has_known_sides or model.bag):
        spec = infer_missing_sides(spec, options, model, texts, notes)
    if data is None or texts is None:
        check_linear_output(options, model)
        ids = random_ids(spec, model.id_count, _GENERATED_ROWS)
        scores = model.scores(ids)
        reference = Reference(ids, scores, None, labels.names, False, task=task.scaled_to(scores, None))
        _check_finite(model, reference)
        return ResolvedModel(model, spec, imported.vocabulary, reference, same_ids_as_keras=same_ids)

    # Check a single output unit first. A rating puts all texts in one class, which is not a label problem.
    if model.output_units == 1:
        check_linear_output(options, model, texts.scores(spec), texts.truth)
    names = confirm_label_names(labels, task, texts.scores(spec), data, options, notes)
    truth = task.truth(data, names)
    check_linear_output(options, model, texts.scores(spec), truth)
    texts = replace(texts, truth=truth, task=(task := task.scaled_to(texts.scores(spec), truth)))
    spec, truncation = choose_length(spec, lengths, texts, options.max_drop / 2)
    ids, scores = texts.ids(spec), texts.scores(spec)
    if options.threshold == AUTO and truth is not None:
        recorded = fitted_on_data.thresholds if fitted_on_data else ()
        task = with_auto_threshold(task, task.screened(scores, ids), truth, recorded, notes)
    reference = Reference(ids, scores, truth, names, real_text=True, task=task)
    _check_finite(model, reference)
    if fitted_on_data:
        notes.append(
            f"The model was fitted on {data.path} too, so the metrics here are optimistic. "
            "Run bench for those on the test split."
        )
    # On its own training texts, a model is so confident that even a poor copy of it agrees.
    if len(ids) < MIN_TEXTS_FOR_AGREEMENT or fitted_on_data:
        sources = texts.sequences + _training_sequences(imported)
        ids = make_variations(sources, spec, max(TEXTS_WITH_VARIATIONS - len(ids), len(ids)))
        reference = replace(reference, variations=Reference(ids, model.scores(ids), None, names, True))
    chosen = not (model.length or requested_length)
    findings = (truncation, chosen, coverage, same_ids)
    return ResolvedModel(
        model, spec, imported.vocabulary, reference, *findings, () if data.ids else data.texts
    )


def _token_sequences(data: Data, imported: ImportedTokenizer, notes: list[str]) -> list[Array]:
    """Return the token ids of each row of the data, without truncating them."""
    if data.ids:
        if imported.vocabulary:
            notes.append(f"{data.path} holds token ids, so the bundle's tokenizer was not checked.")
        return data.ids.rows
    if imported.spec.split == "none":
        raise EdgeclfError(
            f"{data.path} holds texts, but this export has no tokenizer. "
            "Pass --data with token ids in an .npz file, or export with a tokenizer."
        )
    return list(map(Tokenizer(imported.spec, imported.vocabulary).all_ids, data.texts))


def _training_sequences(imported: ImportedTokenizer) -> list[Array]:
    """Return the token ids of some training texts, if `train` wrote the model and its split still exists."""
    if training := imported.training_run:
        with suppress(EdgeclfError):
            if data := read_data(DataOptions(data=training.training_split)):
                return _token_sequences(data.sample(TEXTS_WITH_VARIATIONS), imported, [])
    return []


def _check_finite(model: KerasModel, reference: Reference) -> None:
    # Empty texts are left out: their masked mean is NaN even in a sound model.
    if not np.isfinite(reference.scores[reference.ids.any(axis=1)]).all():
        raise EdgeclfError(f"{model.name} overflows: even in Keras, some of its scores are NaN or infinite.")
