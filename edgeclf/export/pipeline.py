"""The steps of an export, in order. Everything stays in memory until all of it has passed the check."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgeclf.data import Data
from edgeclf.export.check.ambiguity import check_live_masks
from edgeclf.export.check.synthetic import edge_ids
from edgeclf.export.manifest import bundle_files
from edgeclf.export.options import ExportOptions
from edgeclf.export.publish import publish
from edgeclf.export.report import ExportReport
from edgeclf.export.routes.fast import FastRoute
from edgeclf.export.routes.full_integer import FullIntegerRoute, full_integer_refusal
from edgeclf.export.routes.general import GeneralRoute
from edgeclf.export.routes.route import MissedLimits, ModelFile, Route
from edgeclf.export.sample import Sample, draw_sample
from edgeclf.export.slim import slim_files
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.metrics.reference import Limits, Reference
from edgeclf.metrics.timing import time_calls
from edgeclf.network import Network
from edgeclf.optimize.fold import fold
from edgeclf.optimize.slim.acceptance import texts_needed
from edgeclf.reports.export_record import Truncation
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import open_backend
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.errors import LimitError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.profiles import find_target
from edgeclf.support.progress import Progress
from edgeclf.writers import FORMAT_NAMES, load_format
from edgeclf.writers.format import Format

_TIMED_ROWS, _TIMED_ROUNDS = 60, 3
_NAMED_CLASSES = 15


def run(options: ExportOptions, data: Data | None, progress: Progress) -> ExportReport:
    model = load_keras_model(options.model, options.trust_code, options.weights, options.custom_objects)
    if model.unsupported_reason and options.quantize is QuantizationMode.INT8_FULL:
        raise full_integer_refusal(model.unsupported_reason)
    check_live_masks(options, model)
    progress("Running Keras")
    notes = list(data.notes if data else ())
    sample = draw_sample(options, model, data, notes)
    model, spec, reference = sample.model, sample.spec, sample.reference
    if sample.length_was_chosen:
        notes.append(f"Chose --length {spec.length} from the data.")
    if model.unsupported_reason:
        notes.append(
            f"{model.unsupported_reason} So the model took the general route, which skips no padding."
        )
    route = _route(options, sample)

    formats, floats = [load_format(name) for name in FORMAT_NAMES if name in options.format], []
    for format in formats:
        progress(f"Writing and checking the {format.name} files")
        floats.append(route.float_file(format))
    record, shipped = None, list[ModelFile]()
    if options.slim:
        record, route, shipped = slim_files(route, sample, data, formats, options.quantize, progress)
    if not shipped:
        mode, shipped = _with_enough_bits(route, formats, options, notes)
        options = replace(options, quantize=mode, slim=options.slim and bool(shipped))
    models: dict[str, ModelFile] = {}
    for format, in_float, file in zip(formats, floats, shipped or floats, strict=True):
        models |= {model_file(format.name, baseline=bool(shipped)): in_float, model_file(format.name): file}
        if raised := " and ".join(file.report.raised_layers):
            notes.append(f"Plain int8 missed the limits, so in {model_file(format.name)} {raised}.")
        notes += route.notes(format, file.content)
    if shipped:
        notes += _what_is_unchecked(options.quantize, route.reference)
    if shipped and not options.slim and _could_slim(route, data):
        notes.append("To make the files smaller and faster within the same limits, try --slim.")

    formats.sort(key=route.is_fastest, reverse=True)
    latency = _latency(models, reference.ids)
    publish(bundle_files(options, data, sample, formats, models, record), options.out)
    return ExportReport(
        options.out,
        spec.length,
        reference.real_text,
        sample.cut,
        {name: file.report for name, file in models.items()},
        latency,
        notes,
        record,
        reference.accuracy,
        sample.coverage,
        sample.same_ids_as_keras,
    )


def _with_enough_bits(
    route: Route, formats: list[Format], options: ExportOptions, notes: list[str]
) -> tuple[QuantizationMode, list[ModelFile]]:
    """Return the first mode that keeps the limits, from the one asked for on, and its quantized files."""
    mode, files = options.quantize, list[ModelFile]()
    # A device may be able to run nothing but int8-full, and narrowed limits are a gate that should fail.
    may_widen = (
        mode is not QuantizationMode.INT8_FULL and route.reference.real_text and not options.narrows_limits
    )
    while mode is not QuantizationMode.NONE and len(files) < len(formats):
        files.append(file := route.quantized_file(formats[len(files)], mode))
        if file.misses:
            if not may_widen:
                raise MissedLimits(file)
            mode, files = mode.with_more_bits, []
            notes.append(
                f"{MissedLimits(file).problem} So export used --quantize {mode}, which gives larger files."
            )
    return mode, files


def _could_slim(route: Route, data: Data | None) -> bool:
    """Return whether --slim can run on this model with this data."""
    return (
        type(route) is FastRoute
        and data is not None
        and data.different_texts >= texts_needed(route.limits, bool(data.labels))
    )


def _route(options: ExportOptions, sample: Sample) -> Route:
    model, spec, reference = sample.model, sample.spec, sample.reference
    ids = edge_ids(spec.length, model.id_count)
    edges = Reference(ids, model.scores(ids), None, reference.labels, real_text=False)
    limits = _limits(options, sample.cut if sample.length_was_chosen else None, spec.length)
    shared = (reference, edges, limits, find_target(options.device))
    if model.unsupported_reason:
        return GeneralRoute(*shared, model, options.quantize)
    kind = FullIntegerRoute if options.quantize is QuantizationMode.INT8_FULL else FastRoute
    return kind(*shared, fold(Network(model.layers, spec.length, spec.padding)))


def _limits(options: ExportOptions, chosen: Truncation | None, length: int) -> Limits:
    """A length that export chose shares --max-drop with quantizing."""
    limits = options.limits
    if chosen is None:
        return limits
    if chosen.points > limits.max_drop:
        raise LimitError(
            f"Even the best length, {length}, loses {chosen.points:.2f} points beside Keras on whole texts "
            f"(--max-drop {limits.max_drop:g}): padding changes this model's scores.\n"
            "Nothing was written. Pass --length to accept that, or the length used in training."
        )
    return replace(limits, max_drop=limits.max_drop - max(chosen.points, 0))


def _what_is_unchecked(quantize: QuantizationMode, reference: Reference) -> list[str]:
    if not reference.real_text:
        return [
            f"{quantize} is unchecked on real text. Pass --data with texts that the model was not trained on."
        ]
    if reference.truth is None:
        return ["The data has no labels, so only agreement is checked."]
    small = reference.small_classes()
    more = f", and {len(small) - _NAMED_CLASSES} more" if len(small) > _NAMED_CLASSES else ""
    named = ", ".join(small[:_NAMED_CLASSES])
    return [f"Classes with too few rows to judge their recall: {named}{more}."] if small else []


def _latency(models: Mapping[str, ModelFile], ids: Array) -> dict[str, float]:
    backends = {name: open_backend(file.report.format, file.content) for name, file in models.items()}
    rows = list(ids[:_TIMED_ROWS, None])
    rounds = [
        [np.mean(time_calls(each.run, rows)[0]) for each in backends.values()] for _ in range(_TIMED_ROUNDS)
    ]
    return dict(zip(backends, (np.median(rounds, axis=0) * 1e6).tolist(), strict=True))
