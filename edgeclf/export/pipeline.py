"""The steps of an export, in order. Everything stays in memory until all of it has passed the check."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgeclf.bench.timing import time_calls
from edgeclf.data import Data
from edgeclf.export.check import Limits, Reference
from edgeclf.export.fast_route import FastRoute
from edgeclf.export.files import MORE_BITS, MissedLimits, ModelFile, Route
from edgeclf.export.general_route import GeneralRoute
from edgeclf.export.integer_route import IntegerRoute, refusal
from edgeclf.export.made_up import edge_ids
from edgeclf.export.manifest import bundle_files
from edgeclf.export.meaning import check_live_masks
from edgeclf.export.options import ExportOptions
from edgeclf.export.publish import publish
from edgeclf.export.report import Cut, ExportReport
from edgeclf.export.sample import Sample, draw_sample
from edgeclf.export.slim import slim
from edgeclf.importers.keras_model import load_keras_model
from edgeclf.network.fold import fold
from edgeclf.network.layers import Network
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import open_backend
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.errors import LimitError
from edgeclf.writers.tflite_converted import oldest_runtime
from edgeclf.writers.tflite_integer import has_wide_activations

_TIMED_ROWS, _TIMED_ROUNDS = 60, 3
_NAMED_CLASSES = 15
_OLDEST_TFLITE = (2, 14)


def run(options: ExportOptions, data: Data | None, progress: Callable[[str], None]) -> ExportReport:
    model = load_keras_model(options.model, options.trust_code, options.weights, options.custom_objects)
    if model.obstacle and options.quantize == "int8-full":
        raise refusal(model.obstacle)
    check_live_masks(options, model)
    progress("Running Keras")
    notes = list(data.notes if data else ())
    sample = draw_sample(options, model, data, notes)
    model, spec, reference = sample.model, sample.spec, sample.reference
    if sample.length_was_chosen:
        notes.append(f"Chose --length {spec.length} from the data.")
    if model.obstacle:
        notes.append(f"{model.obstacle} So the model took the general route, which skips no padding.")
    route = _route(options, sample)

    asked, quantize, floats, slimmed = list(dict.fromkeys(options.format)), options.quantize, {}, None
    for format in asked:
        progress(f"Writing and checking {format}")
        floats[format] = route.float_file(format)
    if options.slim:
        slimmed = slim(route, sample, data, asked, options.quantize, progress)
        route = slimmed.route or route
    quantized = slimmed.files if slimmed else {}
    if not quantized:
        quantize, quantized = _with_enough_bits(route, asked, options, notes)
        options = replace(options, quantize=quantize, slim=options.slim and quantize != "none")
    models = {}
    for format in asked:
        models[model_file(format, baseline=quantize != "none")] = floats[format]
        if quantized:
            models[model_file(format)] = quantized[format]
    record = slimmed.record if slimmed else None

    formats = sorted(asked, key=lambda format: format != route.faster_format)
    reports = {name: file.report for name, file in models.items()}
    for name, report in reports.items():
        if report.raised_layers:
            notes.append(f"Plain int8 missed the limits, so in {name} {' and '.join(report.raised_layers)}.")
    shipped = models.get(model_file("tflite"))
    if model.obstacle and shipped and (version := oldest_runtime(shipped.content)) > _OLDEST_TFLITE:
        notes.append(
            f"model.tflite needs TensorFlow Lite {version[0]}.{version[1]}, so not tflite-runtime 2.14."
        )
    if shipped and options.quantize == "int8-full" and has_wide_activations(shipped.content):
        notes.append("model.tflite has 16-bit activations, which tflite-runtime 2.14 and some NPUs lack.")
    if options.quantize != "none":
        notes += _what_is_unchecked(options.quantize, route.reference)
        if not options.slim and type(route) is FastRoute:
            notes.append(
                "These files keep every unit. --slim drops those that your limits can spare, for speed."
            )
    latency = _latency(models, reference.ids)
    publish(bundle_files(options, data, sample, formats, models, record), options.out)
    return ExportReport(
        options.out,
        spec.length,
        reference.real_text,
        sample.cut,
        reports,
        latency,
        notes,
        record,
        reference.accuracy,
        sample.coverage,
        sample.same_ids_as_keras,
    )


def _with_enough_bits(
    route: Route, formats: list[str], options: ExportOptions, notes: list[str]
) -> tuple[Any, dict[str, ModelFile]]:
    """Return the first quantization from the one asked for that keeps the limits, and its files."""
    # A device may be able to run nothing but int8-full, and narrowed limits are a gate that should fail.
    may_widen = options.quantize != "int8-full" and route.reference.real_text and not options.narrows_limits
    kind: str = options.quantize
    while kind != "none":
        try:
            return kind, {format: route.quantized_file(format, kind) for format in formats}
        except MissedLimits as missed:
            if not may_widen:
                raise
            kind = MORE_BITS[kind]
            notes.append(
                f"{missed.problem} So export took --quantize {kind} instead, which gives larger files."
            )
    return kind, {}


def _route(options: ExportOptions, sample: Sample) -> Route:
    model, spec, reference = sample.model, sample.spec, sample.reference
    ids = edge_ids(spec.length, model.id_count)
    edges = Reference(ids, model.scores(ids), None, reference.labels, real_text=False)
    limits = _limits(options, sample.cut if sample.length_was_chosen else None, spec.length)
    if model.obstacle:
        return GeneralRoute(reference, edges, limits, options.device, model, options.quantize)
    return (IntegerRoute if options.quantize == "int8-full" else FastRoute)(
        reference, edges, limits, options.device, fold(Network(model.layers, spec.length, spec.padding))
    )


def _limits(options: ExportOptions, chosen: Cut | None, length: int) -> Limits:
    """A length that export chose shares --max-drop with quantizing."""
    limits = Limits(options.max_drop, options.max_class_drop, options.min_agreement)
    if chosen is None:
        return limits
    if chosen.points > limits.max_drop:
        raise LimitError(
            f"Even the best length, {length}, loses {chosen.points:.2f} points beside Keras on whole texts "
            f"(--max-drop {limits.max_drop:g}): padding changes this model's scores.\n"
            "Nothing was written. Pass --length to accept that, or the length used in training."
        )
    return replace(limits, max_drop=limits.max_drop - max(chosen.points, 0))


def _what_is_unchecked(quantize: str, reference: Reference) -> list[str]:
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
