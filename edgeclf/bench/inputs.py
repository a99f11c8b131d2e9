"""Prepares the texts or token ids that one bundle is measured on."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np

from edgeclf.bench.worker import Input
from edgeclf.data import Data
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import SELF_CHECK, Bundle
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.tasks import TASKS, Task


@dataclass(frozen=True)
class Inputs:
    """The inputs for one bundle, with notes on how they limit the results."""

    texts: list[Input]  # shuffled, so that any prefix is a fair sample
    truth: "Array | None"  # each text's true answer
    full_text: Input  # fills the whole sequence length, so it has no padding
    tuned_on_this_data: bool  # whether export used the same data
    notes: list[str]
    tokenizer: Tokenizer
    task: Task
    labels: list[str]

    @cached_property
    def _ids(self) -> Array:
        read, pad = self.tokenizer.row, self.tokenizer.pad_or_truncate
        return np.concatenate(
            [read(each) if isinstance(each, str) else pad(np.array(each)) for each in self.texts]
        )

    def screened(self, scores: Array) -> Array:
        """Return the scores of the first texts, as a device decides on them."""
        return self.task.screened(scores, self._ids[: len(scores)]) if self.task.thresholds else scores

    def length(self, row: int) -> int:
        """Return the number of tokens in one text, after truncation."""
        text = self.texts[row]
        ids = self.tokenizer.all_ids(text) if isinstance(text, str) else text
        return min(len(ids), self.tokenizer.spec.length)


def prepare_inputs(
    bundle: Bundle, data: Data | None, limit: int | None, none_label: str | None = None
) -> Inputs:
    """Return a sample of `data`, or the bundle's self-check texts if there is no data."""
    notes, truth, tokenizer = list(data.notes if data else ()), None, bundle.tokenizer()
    tuned = data is not None and data.digest == ExportRecord.of(bundle).check.data_digest
    task = TASKS[bundle.rule.task](thresholds=bundle.rule.thresholds, none_label=none_label).for_text(
        bundle.text
    )
    texts: list[Input]
    if data is None:
        key = "ids" if bundle.text.split == "none" else "text"
        texts = [example[key] for example in json.loads(bundle.read(SELF_CHECK))]
        notes.append("The inputs are synthetic texts. Pass --data for accuracy and realistic latency.")
    else:
        data.check_ids(bundle.id_count)
        data = data.sample(limit)
        texts = [row.tolist() for row in data.ids.rows] if data.ids else list(data.texts)
        truth = task.truth(data, bundle.labels)
    if not isinstance(texts[0], str):
        notes.append("The inputs are token ids, so no latency here includes tokenizing.")
    if tuned:
        notes.append("The bundle was checked and tuned on this same data, so the results may be optimistic.")
    return Inputs(
        texts,
        truth,
        _full_length_text(bundle, tokenizer, texts),
        tuned,
        notes,
        tokenizer,
        task,
        bundle.labels,
    )


def _full_length_text(bundle: Bundle, tokenizer: Tokenizer, texts: list[Any]) -> Input:
    """Join the texts into one that is just long enough to fill the sequence length."""
    spec = bundle.text
    if not isinstance(texts[0], str):
        return list(islice(cycle([each for ids in texts[:1000] for each in ids if each] or [1]), spec.length))
    tokenizer.all_ids("")  # raises if the bundle accepts only token ids
    vocabulary = bundle.vocabulary()
    filler = [min(vocabulary, key=vocabulary.__getitem__)] * spec.length  # in case the texts are too short
    source = spec.word_separator.join([*texts[:1000], *filler])
    size = spec.length
    while size < len(source) and len(tokenizer.all_ids(source[:size])) < spec.length:
        size += size // 20 + 1
    return source[:size]
