"""Connects `optimize.slim` with an export: gives it the texts, and turns its result into model files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edgeclf.data.labels import output_indices
from edgeclf.data.rows import Data
from edgeclf.export.routes.fast import FastRoute
from edgeclf.export.routes.route import ModelFile, Route
from edgeclf.export.sample import Sample
from edgeclf.optimize.slim.pipeline import slim
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.optimize.slim.task import SlimTask
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.support.progress import Progress
from edgeclf.writers import FORMAT_NAMES, load_format
from edgeclf.writers.format import Format


def _different_rows(data: Data, sample: Sample, count: int) -> tuple[Array, "Array | None"]:
    """No two with the same ids, or a text could be in two parts. And none that is empty."""
    data, tokenizer = data.sample(2 * count), Tokenizer(sample.spec, sample.vocabulary)
    ids = (
        np.concatenate(list(map(tokenizer.pad_or_truncate, data.ids.rows)))
        if data.ids
        else tokenizer.rows(data.texts)
    )
    firsts = {row.tobytes(): at for at, row in reversed(list(enumerate(ids))) if row.any()}
    rows, truth = sorted(firsts.values())[:count], output_indices(data, sample.reference.labels)
    return ids[rows], None if truth is None else truth[rows]


def slim_files(
    route: Route,
    sample: Sample,
    data: Data | None,
    formats: Sequence[Format],
    mode: QuantizationMode,
    progress: Progress,
) -> tuple[SlimRecord, Route, list[ModelFile]]:
    """Return the record, the route with the texts it was checked on, and any files of a slimmed model."""
    if not isinstance(route, FastRoute):
        return SlimRecord("the general route cannot change a model's layers."), route, []
    if data is None:
        return SlimRecord("it needs texts to fit and judge on. Pass --data; labels are optional."), route, []
    every_format, draw = list(map(load_format, FORMAT_NAMES)), partial(_different_rows, data, sample)
    task = SlimTask(
        route.network,
        route.reference,
        route.limits,
        mode,
        route.target,
        every_format,
        sample.model.scores,
        draw,
    )
    slimmed = slim(task, formats, progress)
    route = replace(route, reference=slimmed.reference or route.reference)
    files = [
        route.attempt(format, mode, each) for format, each in zip(formats, slimmed.networks, strict=False)
    ]
    return slimmed.record, route, files
