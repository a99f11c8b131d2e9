"""Chooses how a bag-of-words model counts words, if its tokenizer does not record that."""

from dataclasses import replace
from typing import get_args

import numpy as np

from edgeclf.export.infer.texts import COMPARED_ROWS, TokenizedTexts, clear_winner
from edgeclf.export.options import ExportOptions
from edgeclf.importers.bag import Bag
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.network.layers import Counting
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import MAX_LENGTH, TextSpec


def choose_bag_counting(
    imported: ImportedTokenizer,
    options: ExportOptions,
    model: KerasModel,
    texts: TokenizedTexts | None,
    notes: list[str],
) -> Bag:
    """Return the counting mode from the tokenizer, from --bag, or else the clearly most accurate one."""
    if imported.bag:
        if options.bag:
            raise EdgeclfError("The tokenizer records how it counts words. Leave out --bag.")
        return imported.bag
    bags = {
        mode: Bag(mode, imported.first_id, imported.idf if mode == "tfidf" else None)
        for mode in get_args(Counting)
        if imported.idf or mode != "tfidf"
    }
    if options.bag:
        if options.bag not in bags:
            raise EdgeclfError(
                "--bag tfidf needs document counts, which a bare vocabulary lacks. "
                "Pass the pickled Tokenizer or TfidfVectorizer itself as --tokenizer."
            )
        return bags[options.bag]
    if texts is not None and texts.truth is not None:
        length = int(np.clip(texts.lengths.max(), 1, MAX_LENGTH))
        ids = texts.ids(TextSpec(length=length), slice(COMPARED_ROWS))
        scores = {mode: replace(model, bag=bag).scores(ids) for mode, bag in bags.items()}
        if winner := clear_winner(texts.task, scores, texts.truth[:COMPARED_ROWS]):
            best, lead = winner
            notes.append(f"Chose --bag {best}, which is {lead:.1f} points more accurate than any other mode.")
            return bags[best]
    raise EdgeclfError(
        f"{model.name} is a bag-of-words model, and no file records how words were counted in training. "
        f"Pass --bag {'|'.join(bags)}. With binary, each word that occurs counts as 1."
    )
