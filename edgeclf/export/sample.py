"""Settles the tokenizer, labels and length, and gets Keras's answers for the rows to check on."""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf import labels
from edgeclf.data import Data
from edgeclf.export.check import Reference
from edgeclf.export.made_up import random_ids
from edgeclf.export.options import ExportOptions
from edgeclf.export.report import Cut
from edgeclf.export.text_settings import Texts, candidate_lengths, choose_length, choose_sides
from edgeclf.importers.keras_model import KerasModel
from edgeclf.importers.tokenizers import Offsets, Words, from_vectorizer, read_tokenizer
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

_DATA_ROWS = 5000
_GENERATED_ROWS = 300


@dataclass(frozen=True)
class Sample:
    spec: TextSpec
    vocabulary: dict[str, int]
    reference: Reference
    cut: Cut | None


def draw_sample(options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]) -> Sample:
    spec, vocabulary = _words(options, model)
    names = [str(output) for output in range(model.outputs)]
    guessed = False
    if options.labels:
        names = labels.checked_names(options.labels, model.outputs)
    elif data and data.labels and not labels.are_indices(data.labels):
        names, guessed = labels.sorted_names(data, model.outputs), True
    else:
        notes.append("The labels are the outputs' numbers. Name them with --labels.")

    texts = None
    if data:
        labels.output_indices(data, names)  # a wrong label outside the sample is still wrong
        data = data.sample(_DATA_ROWS)
        whole = list(map(Tokenizer(spec, vocabulary).whole, data.texts))
        if not np.isin(np.concatenate(whole), [spec.unknown_id or 0, spec.start_id or 0], invert=True).any():
            raise EdgeclfError(
                f"The tokenizer knows no word of {data.path}. Is that the right file and column?"
            )
        texts = Texts(model, whole, labels.output_indices(data, names))
    lengths = candidate_lengths(options, model, texts)
    spec = choose_sides(replace(spec, length=lengths[0]), options, model, texts, notes)
    if texts is None:
        ids = random_ids(spec, model.id_count, _GENERATED_ROWS)
        return Sample(spec, vocabulary, Reference(ids, model.scores(ids), None, names, real_text=False), None)

    spec, scores, cut = choose_length(spec, lengths, texts, options.max_drop / 2)
    doubt = (
        None if texts.truth is None else labels.doubt_about_order(scores.argmax(axis=1), texts.truth, names)
    )
    if guessed and doubt:
        raise EdgeclfError(
            f"The model's predictions do not bear out the sorted order of the labels: {doubt}. "
            "Name the outputs in order with --labels, and check the tokenizer and --padding."
        )
    if guessed:
        notes.append("The labels are the data's names in sorted order, which the predictions bear out.")
    elif doubt:
        notes.append(f"Check the label order, the tokenizer and --padding. In Keras itself, {doubt}.")
    return Sample(
        spec, vocabulary, Reference(texts.ids(spec), scores, texts.truth, names, real_text=True), cut
    )


def _words(options: ExportOptions, model: KerasModel) -> Words:
    offsets = Offsets(options.index_from, options.start_id, options.oov_id)
    if model.vectorizer is None:
        if options.tokenizer is None:
            raise EdgeclfError(
                f"{options.model} has no TextVectorization layer. "
                "Pass --tokenizer with its Tokenizer.to_json() file or its word index."
            )
        return read_tokenizer(options.tokenizer, offsets, model.id_count)
    if options.tokenizer or offsets != Offsets():
        raise EdgeclfError(
            f"{options.model} has its own tokenizer: leave out --tokenizer and the id offsets."
        )
    if model.length and "pre" in (options.padding, options.truncating):
        raise EdgeclfError(
            f"{options.model} pads and cuts behind by itself: leave out --padding and --truncating."
        )
    spec, vocabulary = from_vectorizer(model.vectorizer)
    if max(vocabulary.values()) >= model.id_count:
        raise EdgeclfError(f"{options.model} has more words than its embedding has rows, {model.id_count}.")
    return spec, vocabulary
