"""The steps of an export, in order. Nothing is written to disk until every file has passed the check."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgeclf.data import Data
from edgeclf.export import c_output
from edgeclf.export.check.ambiguity import check_live_masks, check_shared_inputs
from edgeclf.export.check.synthetic import edge_ids
from edgeclf.export.manifest import bundle_files
from edgeclf.export.options import ExportOptions
from edgeclf.export.publish import publish
from edgeclf.export.report import ExportReport
from edgeclf.export.resolve import ResolvedModel, resolve_model
from edgeclf.export.routes.fast import FastRoute
from edgeclf.export.routes.full_integer import FullIntegerRoute, full_integer_error
from edgeclf.export.routes.general import GeneralRoute
from edgeclf.export.routes.route import MissedLimitsError, ModelFile, Route
from edgeclf.export.slim import slim_files
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.metrics.comparison import Limits
from edgeclf.metrics.timing import time_calls
from edgeclf.network import Network
from edgeclf.optimize.fold import fold
from edgeclf.optimize.slim.acceptance import texts_needed
from edgeclf.reports.export_record import CheckRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.c_trust import remember_as_exported
from edgeclf.runtime.errors import LimitError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.profiles import find_target
from edgeclf.support.progress import Progress
from edgeclf.tasks.reference import Reference
from edgeclf.writers import FORMAT_NAMES, load_format
from edgeclf.writers.format import Format

_TIMED_ROWS, _TIMED_ROUNDS = 60, 3
_NAMED_CLASSES = 15  # the most that a note lists


def run(options: ExportOptions, data: Data | None, progress: Progress) -> ExportReport:
    """Load the model, resolve its settings, write and check each file, and publish the bundle."""
    model = load_keras_model(
        options.model,
        options.trust_code,
        options.weights,
        options.custom_objects,
        task=options.task,
        output=options.output,
    )
    if model.unsupported_reason and options.quantize is QuantizationMode.INT8_FULL:
        raise full_integer_error(model.unsupported_reason)
    if with_c := C_FORMAT in options.format:
        c_output.check_c_is_possible(model.unsupported_reason)
    check_live_masks(options, model)
    progress("Running the Keras model")
    notes = list(data.notes if data else ())
    check_shared_inputs(options, model, data, notes)
    resolved = resolve_model(options, model, data, notes)
    length, reference = resolved.spec.length, resolved.reference
    if resolved.length_was_chosen:
        notes.append(f"Chose --length {length} from the lengths of the texts in the data.")
    if reason := resolved.model.unsupported_reason:
        notes.append(f"{reason} So export used the general route, whose files do not skip padding.")
    route = _route(options, resolved)

    formats = [load_format(name) for name in FORMAT_NAMES if name in options.format]
    formats += [c_output.format_for(options, resolved)] if with_c else []
    floats = []
    for format in formats:
        progress(f"Writing and checking the {format.name} files")
        floats.append(route.float_file(format))
    slim, quantized = None, list[ModelFile]()
    if options.slim:
        slim, route, quantized = slim_files(route, resolved, data, formats, options.quantize, progress)
    if not quantized:
        mode, quantized = _quantize_within_limits(route, formats, options, notes)
        options = replace(options, quantize=mode, slim=options.slim and bool(quantized))
    models: dict[str, ModelFile] = {}
    for format, float_file, file in zip(formats, floats, quantized or floats, strict=True):
        name = model_file(format.name, c_name=options.c_name)
        models |= {
            model_file(format.name, baseline=bool(quantized), c_name=options.c_name): float_file,
            name: file,
        }
        if format.name == C_FORMAT:
            c_output.check_from_text(file.content, resolved)
            notes.append(c_output.memory_note(name, file.content))
        if changes := " and ".join(file.report.raised_layers):
            notes.append(f"Plain int8 missed the accuracy limits, so in {name}, {changes}.")
        notes += route.notes(format, file.content)
    if quantized:
        notes += _unchecked_notes(options.quantize, route.reference)
    if quantized and not options.slim and _could_slim(route, data):
        notes.append("To make the files smaller and faster within the same limits, try --slim.")

    formats.sort(key=route.is_fastest, reverse=True)
    latency = _latency(models, {format.name: format for format in formats}, reference.ids)
    keras_scores = reference.own_scores
    check = CheckRecord(
        on="real text" if data else "generated ids only: unchecked on real text",
        data_digest=data.digest if data else None,
        limits=options.limits,
        same_ids_as_keras=resolved.same_ids_as_keras,
        keras_accuracy=keras_scores.accuracy,
        keras_scores=keras_scores if reference.truth is not None else None,
        coverage=resolved.coverage,
        preprocessing=resolved.preprocessing,
        cut=resolved.truncation,
        files={name: file.report for name, file in models.items()},
    )
    publish(bundle_files(options, resolved, formats, models, check, slim), options.out)
    for file in models.values():
        if file.report.format == C_FORMAT:
            remember_as_exported(file.content)
    return ExportReport(
        options.out, length, reference.real_text, latency, notes, slim, reference.task.rule, **vars(check)
    )


def _quantize_within_limits(
    route: Route, formats: list[Format], options: ExportOptions, notes: list[str]
) -> tuple[QuantizationMode, list[ModelFile]]:
    """Return the mode and its quantized files, falling back to a higher precision if a limit is missed."""
    mode, files = options.quantize, list[ModelFile]()
    # There is no fallback from int8-full, which may be all that a device can run. Nor is there one under
    # stricter limits than the defaults, which the user sets so that the export fails.
    must_keep_mode = mode is QuantizationMode.INT8_FULL or options.has_stricter_limits
    while mode is not QuantizationMode.NONE and len(files) < len(formats):
        files.append(file := route.quantized_file(formats[len(files)], mode))
        if file.misses:
            error = MissedLimitsError(file)
            if must_keep_mode or not route.reference.real_text:
                raise error
            has_c = any(format.name == C_FORMAT for format in formats)  # which has no float16
            mode, files = QuantizationMode.NONE if has_c else mode.with_more_bits, []
            notes.append(f"{error.problem} So export used --quantize {mode}, which gives larger files.")
    return mode, files


def _could_slim(route: Route, data: Data | None) -> bool:
    """Return whether --slim can run on this model with this data."""
    if type(route) is not FastRoute or data is None:
        return False
    return data.different_texts >= texts_needed(route.limits, bool(data.labels))


def _route(options: ExportOptions, resolved: ResolvedModel) -> Route:
    """Return the route that can convert this model with these options."""
    model, spec, reference = resolved.model, resolved.spec, resolved.reference
    ids = edge_ids(spec.length, model.id_count)
    edge_cases = Reference(
        ids, model.scores(ids), None, reference.labels, real_text=False, task=reference.task
    )
    shared = (reference, edge_cases, _remaining_limits(options.limits, resolved), find_target(options.device))
    if model.unsupported_reason:
        return GeneralRoute(*shared, model, options.quantize)
    route_class = FullIntegerRoute if options.quantize is QuantizationMode.INT8_FULL else FastRoute
    padding_share = float((reference.ids == 0).mean())
    return route_class(*shared, fold(Network(model.layers, spec.length, spec.padding, padding_share)))


def _remaining_limits(limits: Limits, resolved: ResolvedModel) -> Limits:
    """Return the limits for quantization, less what --preprocess and a length that export chose have cost."""
    if compiled := resolved.preprocessing:
        drop, disagreement = compiled.check.drop, 100 - compiled.check.agreement
        limits = replace(limits, min_agreement=min(limits.min_agreement + disagreement, 100))
        limits = replace(limits, max_drop=limits.max_drop - max(drop.points if drop else 0, 0))
    if not resolved.length_was_chosen or resolved.truncation is None:
        return limits
    if (loss := resolved.truncation.points) > limits.max_drop:
        raise LimitError(
            f"Even the best sequence length, {resolved.spec.length}, loses {loss:.2f} points compared with "
            f"untruncated texts (--max-drop {limits.max_drop:g}): padding changes this model's scores.\n"
            "Nothing was written. Pass --length with the length used in training, or to accept the loss."
        )
    return replace(limits, max_drop=limits.max_drop - max(loss, 0))


def _unchecked_notes(mode: QuantizationMode, reference: Reference) -> list[str]:
    """Return notes on what the data did not allow export to check."""
    if not reference.real_text:
        return [f"{mode} is unchecked on real text. Pass --data with texts the model was not trained on."]
    if reference.truth is None:
        return ["The data has no labels, so only agreement with Keras was checked."]
    small = reference.small_classes()
    more = f", and {len(small) - _NAMED_CLASSES} more" if len(small) > _NAMED_CLASSES else ""
    named = ", ".join(small[:_NAMED_CLASSES])
    return [f"These classes have too few rows to check their recall: {named}{more}."] if small else []


def _latency(models: Mapping[str, ModelFile], formats: Mapping[str, Format], ids: Array) -> dict[str, float]:
    """Return each file's mean model-only latency in µs, as the median of a few interleaved rounds."""
    backends = {name: formats[file.report.format].open(file.content) for name, file in models.items()}
    rows = list(ids[:_TIMED_ROWS, None])
    rounds = [
        [np.mean(time_calls(each.run, rows)[0]) for each in backends.values()] for _ in range(_TIMED_ROUNDS)
    ]
    return dict(zip(backends, (np.median(rounds, axis=0) * 1e6).tolist(), strict=True))
