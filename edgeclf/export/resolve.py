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
from edgeclf.export.infer.tokenizer import load_tokenizer, with_declared_steps
from edgeclf.export.options import AUTO, ExportOptions
from edgeclf.export.preprocess.compilation import compile_function
from edgeclf.export.preprocess.function import UserFunction
from edgeclf.export.preprocess.trained import TrainedPipeline
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage, Preprocessing, Truncation
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.tasks import Task
from edgeclf.tasks.reference import Reference

_DATA_ROWS = 5000  # the most texts that the files are checked on
_GENERATED_ROWS = 300  # rows of random token ids, used when there is no data
_SOURCE_ROWS = 200_000  # the most texts that --preprocess takes words from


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
    preprocessing: Preprocessing | None = None


def resolve_model(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> ResolvedModel:
    """Take each setting from the options or files, or else infer it from the data, and check it.

    A sentence on each choice is appended to `notes`.
    """
    as_trained = load_tokenizer(options, model, data, notes)
    imported, training = with_declared_steps(options, as_trained), as_trained.training_run
    options = replace(options, labels=options.labels or imported.labels)
    if training and not model.task and training.task is not TaskName.SINGLE_LABEL:
        model = replace(model, task=training.task)
    model, task = choose_task(options, model, data, notes)
    task = task.for_text(imported.spec)
    labels = initial_label_names(options, data, task, model.outputs, notes)
    if options.threshold == AUTO and not (data and data.labels):
        raise EdgeclfError(f"--threshold {AUTO} needs labelled --data. Pass that, or a score.")
    if imported.spec.longest_match and not options.preprocess:
        notes.append("Longest match was not compared with training's segmenter. Pass that with --preprocess.")
    if data is None:
        return _without_data(options, model, imported, task, labels.names, notes)

    task.truth(data, labels.names)  # checks the labels of all rows, not only the sampled ones
    data.check_ids(model.id_count)
    whole, data, pipeline = data, data.sample(_DATA_ROWS), None
    if options.preprocess:
        pipeline = TrainedPipeline(UserFunction(options.preprocess), as_trained, model, data.texts)
        sequences, task = list(map(pipeline.ids, data.texts)), task.for_text(pipeline.tokenizer.spec)
        # The tokenizer is checked on what it got in training.
        checked = (
            pipeline.tokenizer,
            replace(data, texts=[] if pipeline.gives_ids else list(map(pipeline.prepared, data.texts))),
        )
    else:
        sequences, checked = _token_sequences(data, imported, notes), (imported, data)
    texts = TokenizedTexts(model, sequences, task.truth(data, labels.names), task)
    same_ids = check_tokenizer(options, model, *checked)
    coverage = check_coverage(options, *checked, texts, notes)
    if model.bag:
        model = replace(model, bag=choose_bag_counting(imported, options, model, texts, notes))
        texts = replace(texts, model=model)
    spec, lengths, chosen = _choose_shape(options, model, imported, data, texts, notes)

    # Check a single output unit first. A rating puts all texts in one class, which is not a label problem.
    if model.output_units == 1:
        check_linear_output(options, model, texts.scores(spec), texts.truth)
    names = confirm_label_names(labels, task, texts.scores(spec), data, options, notes)
    truth = task.truth(data, names)
    check_linear_output(options, model, texts.scores(spec), truth)
    texts = replace(texts, truth=truth, task=task.scaled_to(texts.scores(spec), truth))
    spec, truncation = choose_length(spec, lengths, texts, options.max_drop / 2)
    vocabulary, preprocessing = imported.vocabulary, None
    if pipeline:
        sources = whole.sample(_SOURCE_ROWS).texts
        compiled = compile_function(options, spec, pipeline, (data.texts, texts), sources, notes)
        spec, vocabulary, texts, preprocessing = compiled
    fitted_on_data = bool(training and training.fitted_digest == whole.digest)
    reference = _reference(options, imported, spec, texts, names, fitted_on_data, notes)
    findings = (truncation, chosen, coverage, same_ids and not pipeline, data.texts, preprocessing)
    return ResolvedModel(model, spec, vocabulary, reference, *findings)


def _without_data(
    options: ExportOptions,
    model: KerasModel,
    imported: ImportedTokenizer,
    task: Task,
    names: list[str],
    notes: list[str],
) -> ResolvedModel:
    """Resolve the settings from the options alone, with random token ids as the reference."""
    same_ids = check_tokenizer(options, model, imported, None)
    if model.bag:
        model = replace(model, bag=choose_bag_counting(imported, options, model, None, notes))
    spec = _choose_shape(options, model, imported, None, None, notes)[0]
    check_linear_output(options, model)
    ids = random_ids(spec, model.id_count, _GENERATED_ROWS)
    scores = model.scores(ids)
    reference = Reference(ids, scores, None, names, False, task=task.scaled_to(scores, None))
    _check_finite(model, reference)
    return ResolvedModel(model, spec, imported.vocabulary, reference, same_ids_as_keras=same_ids)


def _choose_shape(
    options: ExportOptions,
    model: KerasModel,
    imported: ImportedTokenizer,
    data: Data | None,
    texts: TokenizedTexts | None,
    notes: list[str],
) -> tuple[TextSpec, list[int], bool]:
    """Return the spec with its padding and truncation, the lengths to try, and whether none was given."""
    # A data file of token ids shows the length and padding, unless `train` has recorded them.
    given_ids = data.ids if data and not imported.training_run else None
    recorded_length = given_ids.length if given_ids else imported.length
    requested_length = options.length or (None if model.length else recorded_length)
    lengths = candidate_lengths(requested_length, model, texts, whole=bool(imported.scikit_learn_settings))
    spec = replace(imported.spec, length=lengths[0])
    if model.bag:
        spec = replace(spec, padding="post", truncating="post")
    elif given_ids and given_ids.padding and not options.padding:
        options = replace(options, padding=given_ids.padding)
        notes.append(f"Chose --padding {given_ids.padding}, because the ids in the data are padded that way.")
    spec = apply_given_sides(spec, options, texts)
    if not (imported.has_known_sides or model.bag):
        spec = infer_missing_sides(spec, options, model, texts, notes)
    return spec, lengths, not (model.length or requested_length)


def _reference(
    options: ExportOptions,
    imported: ImportedTokenizer,
    spec: TextSpec,
    texts: TokenizedTexts,
    names: list[str],
    fitted_on_data: bool,
    notes: list[str],
) -> Reference:
    """Return Keras's scores on the texts, and on variations of them if the texts alone show too little."""
    model, task, truth = texts.model, texts.task, texts.truth
    ids, scores = texts.ids(spec), texts.scores(spec)
    if options.threshold == AUTO and truth is not None:
        recorded = imported.training_run.thresholds if imported.training_run and fitted_on_data else ()
        task = with_auto_threshold(task, task.screened(scores, ids), truth, recorded, notes)
    reference = Reference(ids, scores, truth, names, real_text=True, task=task)
    _check_finite(model, reference)
    if fitted_on_data:
        notes.append(
            f"The model was fitted on {options.data} too, so the metrics here are optimistic. "
            "Run bench for those on the test split."
        )
    # On its own training texts, a model is so confident that even a poor copy of it agrees.
    if len(ids) < MIN_TEXTS_FOR_AGREEMENT or fitted_on_data:
        sources = texts.sequences + _training_sequences(imported)
        ids = make_variations(sources, spec, max(TEXTS_WITH_VARIATIONS - len(ids), len(ids)))
        reference = replace(reference, variations=Reference(ids, model.scores(ids), None, names, True))
    return reference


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
