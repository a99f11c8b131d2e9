"""Settles the tokenizer, labels and length, and gets Keras's answers for the rows to check on."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.data import Data, DataOptions, read_data
from edgeclf.data.labels import output_indices
from edgeclf.export.check.ambiguity import check_linear_output
from edgeclf.export.check.synthetic import random_ids
from edgeclf.export.check.text_step import check_text_step
from edgeclf.export.check.variations import ENOUGH_TEXTS, TEXTS_WITH_VARIATIONS, vary
from edgeclf.export.infer.bag_counting import choose_bag
from edgeclf.export.infer.label_names import first_names, settle_names
from edgeclf.export.infer.length import candidate_lengths, choose_length
from edgeclf.export.infer.sides import choose_sides
from edgeclf.export.infer.texts import Texts
from edgeclf.export.infer.tokenizer import find_words
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.metrics.reference import Reference
from edgeclf.reports.export_record import Coverage, Truncation
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

_DATA_ROWS = 5000
_GENERATED_ROWS = 300


@dataclass(frozen=True)
class Sample:
    model: KerasModel  # with its way of counting, if it takes a bag of words
    spec: TextSpec
    vocabulary: dict[str, int]
    reference: Reference
    cut: Truncation | None = None
    length_was_chosen: bool = False
    coverage: Coverage | None = None
    same_ids_as_keras: bool = False


def draw_sample(options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]) -> Sample:
    words = find_words(options, model, data, notes)
    options = replace(options, labels=options.labels or words.labels)
    first = first_names(options, data, model.outputs, notes)
    texts = None
    if data:
        output_indices(data, first.names)  # a wrong label outside the sample is still wrong
        data.check_ids(model.id_count)
        data = data.sample(_DATA_ROWS)
        texts = Texts(model, _whole_ids(data, words, notes), output_indices(data, first.names))
    same_ids, coverage = check_text_step(options, model, words, data, texts.whole if texts else [], notes)
    if model.bag:
        model = replace(model, bag=choose_bag(words, options, model, texts, notes))
        texts = texts and replace(texts, model=model)

    spec = words.spec
    given_ids = data.ids if data and not words.training_run else None  # train records length and padding
    asked = options.length or (None if model.length else given_ids.length if given_ids else words.length)
    lengths = candidate_lengths(asked, model, texts)
    if model.bag:
        spec = replace(spec, padding="post", truncating="post")
    elif given_ids and given_ids.padding and not options.padding:
        options = replace(options, padding=given_ids.padding)
        notes.append(f"Chose --padding {given_ids.padding}, as the ids are padded.")
    spec = choose_sides(
        replace(spec, length=lengths[0]), words.fixes_sides or bool(model.bag), options, model, texts, notes
    )
    if data is None or texts is None:
        check_linear_output(options, model)
        ids = random_ids(spec, model.id_count, _GENERATED_ROWS)
        reference = _reference(model, ids, model.scores(ids), None, first.names, False)
        return Sample(model, spec, words.vocabulary, reference, same_ids_as_keras=same_ids)

    if model.output_units == 1:  # a rating puts every text in one class, and no label order explains that
        check_linear_output(options, model, texts.scores(spec), texts.truth)
    names = settle_names(first, texts.scores(spec), data, options, notes)
    texts = replace(texts, truth=output_indices(data, names))
    check_linear_output(options, model, texts.scores(spec), texts.truth)
    spec, cut = choose_length(spec, lengths, texts, options.max_drop / 2)
    reference = _reference(model, texts.ids(spec), texts.scores(spec), texts.truth, names, True)
    if len(texts.whole) < ENOUGH_TEXTS:
        sources = texts.whole + _training_ids(words)
        ids = vary(sources, spec, TEXTS_WITH_VARIATIONS - len(texts.whole))
        reference = replace(reference, variations=Reference(ids, model.scores(ids), None, names, True))
    was_chosen = not (model.length or asked)
    return Sample(model, spec, words.vocabulary, reference, cut, was_chosen, coverage, same_ids)


def _whole_ids(data: Data, words: ImportedTokenizer, notes: list[str]) -> list[Array]:
    if data.ids:
        if words.vocabulary:
            notes.append(f"{data.path} holds ids, so the bundle's tokenizer is unchecked.")
        return data.ids.rows
    return list(map(Tokenizer(words.spec, words.vocabulary).all_ids, data.texts))


def _training_ids(words: ImportedTokenizer) -> list[Array]:
    """Return texts of the model's training split, if `train` wrote it and the split is still there."""
    if training := words.training_run:
        with suppress(EdgeclfError):
            if data := read_data(DataOptions(data=training.training_split)):
                return _whole_ids(data.sample(TEXTS_WITH_VARIATIONS), words, [])
    return []


def _reference(
    model: KerasModel, ids: Array, scores: Array, truth: "Array | None", names: list[str], real_text: bool
) -> Reference:
    # The masked mean of an empty text is NaN too, but that is no fault of the model.
    if not np.isfinite(scores[ids.any(axis=1)]).all():
        raise EdgeclfError(f"{model.name} overflows: in Keras itself, some of its scores are not numbers.")
    return Reference(ids, scores, truth, names, real_text)
