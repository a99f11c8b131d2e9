"""What one bundle is measured on."""

import json
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from edgeclf.bench.worker import Input
from edgeclf.data import Data
from edgeclf.data.labels import output_indices
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import SELF_CHECK, Bundle
from edgeclf.runtime.tokenizer import Tokenizer


@dataclass(frozen=True)
class Inputs:
    texts: list[Input]  # shuffled, so that any start of them is a fair sample
    truth: "Array | None"
    full_text: Input  # fills the model's input
    tuned: bool  # export checked on the same data
    notes: list[str]
    tokenizer: Tokenizer

    def length(self, row: int) -> int:
        text = self.texts[row]
        return min(
            len(self.tokenizer.all_ids(text) if isinstance(text, str) else text), self.tokenizer.spec.length
        )


def prepare_inputs(bundle: Bundle, data: Data | None, limit: int | None) -> Inputs:
    notes, truth, tokenizer = list(data.notes if data else ()), None, bundle.tokenizer()
    tuned = data is not None and data.digest == ExportRecord.of(bundle).check.data_digest
    texts: list[Input]
    if data is None:
        key = "ids" if bundle.text.split == "none" else "text"
        texts = [example[key] for example in json.loads(bundle.read(SELF_CHECK))]
        notes.append("These are the bundle's made-up texts. For accuracy and real latency, pass --data.")
    else:
        data.check_ids(bundle.id_count)
        data = data.sample(limit)
        texts = [row.tolist() for row in data.ids.rows] if data.ids else list(data.texts)
        truth = output_indices(data, bundle.labels)
    if not isinstance(texts[0], str):
        notes.append("The inputs are token ids, so no latency here includes tokenizing.")
    if tuned:
        notes.append("Export checked and tuned on this same data, so the figures may flatter.")
    return Inputs(texts, truth, _full_length_text(bundle, tokenizer, texts), tuned, notes, tokenizer)


def _full_length_text(bundle: Bundle, tokenizer: Tokenizer, texts: list[Any]) -> Input:
    """The texts, joined, up to about where they fill the model's input."""
    spec = bundle.text
    if not isinstance(texts[0], str):
        return list(islice(cycle([each for ids in texts[:1000] for each in ids if each] or [1]), spec.length))
    tokenizer.all_ids("")  # raises if the bundle takes only ids
    vocabulary = bundle.vocabulary()
    source = spec.word_separator.join(
        [*texts[:1000], *[min(vocabulary, key=vocabulary.__getitem__)] * spec.length]
    )
    size = spec.length
    while size < len(source) and len(tokenizer.all_ids(source[:size])) < spec.length:
        size += size // 20 + 1
    return source[:size]
