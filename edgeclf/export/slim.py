"""Runs `optimize.slim` for an export: supplies the texts, and turns the result into model files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edgeclf.data.rows import Data
from edgeclf.export.resolve import ResolvedModel
from edgeclf.export.routes.fast import FastRoute
from edgeclf.export.routes.route import ModelFile, Route
from edgeclf.optimize.slim.pipeline import slim
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.optimize.slim.task import SlimTask
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.support.progress import Progress
from edgeclf.writers import FORMAT_NAMES, load_format
from edgeclf.writers.format import Format


def _distinct_rows(data: Data, resolved: ResolvedModel, count: int) -> tuple[Array, "Array | None"]:
    """Return the token ids and labels of up to `count` distinct, non-empty texts.

    Duplicates are removed so that no text ends up in both the fitting and the held-out split.
    """
    data, tokenizer = data.sample(2 * count), Tokenizer(resolved.spec, resolved.vocabulary)
    if data.ids:
        ids = np.concatenate([tokenizer.pad_or_truncate(row) for row in data.ids.rows])
    else:
        ids = tokenizer.rows(data.texts)
    first_index = {row.tobytes(): at for at, row in reversed(list(enumerate(ids))) if row.any()}
    rows, truth = (
        sorted(first_index.values())[:count],
        resolved.reference.task.truth(data, resolved.reference.labels),
    )
    return ids[rows], None if truth is None else truth[rows]


def slim_files(
    route: Route,
    resolved: ResolvedModel,
    data: Data | None,
    formats: Sequence[Format],
    mode: QuantizationMode,
    progress: Progress,
) -> tuple[SlimRecord, Route, list[ModelFile]]:
    """Run --slim. Return its record, the route with the texts of the final check, and the slimmed files.

    The list of files is empty if the model was not slimmed.
    """
    if not isinstance(route, FastRoute):
        return SlimRecord("the general route cannot change a model's layers."), route, []
    if data is None:
        return SlimRecord("it needs texts to fit and check on. Pass --data; labels are optional."), route, []
    all_formats = [load_format(name) for name in FORMAT_NAMES]
    keras_scores, draw = resolved.model.scores, partial(_distinct_rows, data, resolved)
    task = SlimTask(
        route.network, route.reference, route.limits, mode, route.target, all_formats, keras_scores, draw
    )
    slimmed = slim(task, formats, progress)
    route = replace(route, reference=slimmed.reference or route.reference)
    networks = zip(formats, slimmed.networks, strict=False)
    return slimmed.record, route, [route.write_and_check(format, mode, each) for format, each in networks]
