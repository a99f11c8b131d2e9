"""Chooses how a bag-of-words model counts, where its tokenizer does not record that."""

from dataclasses import replace
from typing import get_args

import numpy as np

from edgeclf.export.infer.texts import COMPARED_ROWS, Texts, clear_winner
from edgeclf.export.options import ExportOptions
from edgeclf.importers.bag import Bag
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.network.layers import Counting
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import MAX_LENGTH, TextSpec


def choose_bag(
    words: ImportedTokenizer, options: ExportOptions, model: KerasModel, texts: Texts | None, notes: list[str]
) -> Bag:
    if words.bag:
        if options.bag:
            raise EdgeclfError("A TextVectorization layer records how it counts: leave out --bag.")
        return words.bag
    bags = {
        mode: Bag(mode, words.first_id, words.idf if mode == "tfidf" else None)
        for mode in get_args(Counting)
        if words.idf or mode != "tfidf"
    }
    if options.bag:
        if options.bag not in bags:
            raise EdgeclfError("--bag tfidf needs a Keras Tokenizer: only that holds the document counts.")
        return bags[options.bag]
    if texts is not None and texts.truth is not None:
        ids = texts.ids(TextSpec(length=int(np.clip(texts.sizes.max(), 1, MAX_LENGTH))), slice(COMPARED_ROWS))
        scores = {mode: replace(model, bag=bag).scores(ids) for mode, bag in bags.items()}
        if winner := clear_winner(scores, texts.truth[:COMPARED_ROWS]):
            notes.append(f"Chose --bag {winner[0]}: {winner[1]:.1f} points more accurate than any other.")
            return bags[winner[0]]
    raise EdgeclfError(
        f"{model.name} takes a bag of words, and no file records how training counted them. "
        f"Pass --bag {'|'.join(bags)}: binary is a 1 for each word that occurs."
    )
