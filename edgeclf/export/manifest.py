"""Builds a bundle's manifest, vocabulary and self-check, as specified in docs/bundle.md."""

import json
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edgeclf.export.check.synthetic import self_check_examples
from edgeclf.export.options import ExportOptions
from edgeclf.export.resolve import ResolvedModel
from edgeclf.export.routes.route import ModelFile
from edgeclf.importers.models.source import SourceModel
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import CheckRecord, ExportRecord
from edgeclf.runtime import bundle
from edgeclf.runtime.c_source import C_FORMAT, CSource, header_of
from edgeclf.runtime.manifest import Manifest, QuantizationMode, checksum
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.writers.format import Format


def _json(value: Any, indent: int | None = None) -> bytes:
    return json.dumps(value, indent=indent, separators=None if indent else (",", ":")).encode() + b"\n"


def _self_check(resolved: ResolvedModel, shipped: list[tuple[Format, bytes]]) -> bytes:
    """Return selfcheck.json: synthetic texts with their token ids, and their scores in each format."""
    inputs = self_check_examples(resolved.spec, resolved.vocabulary, resolved.model.id_count)
    if isinstance(inputs, list):
        ids, texts = Tokenizer(resolved.spec, resolved.vocabulary).rows(inputs), list[Any](inputs)
    else:
        ids, texts = inputs, [None] * len(inputs)
    scores = {format.name: format.run(content, ids).tolist() for format, content in shipped}
    examples = [
        {"text": text, "ids": ids[row].tolist(), "scores": {name: each[row] for name, each in scores.items()}}
        for row, text in enumerate(texts)
    ]
    return _json(examples)


def _parts(name: str, file: ModelFile) -> dict[str, bytes]:
    if file.report.format != C_FORMAT:
        return {name: file.content}
    files = CSource.split(file.content)
    return {header_of(name): files.header, name: files.source}


def bundle_files(
    options: ExportOptions,
    resolved: ResolvedModel,
    formats: list[Format],
    models: Mapping[str, ModelFile],
    check: CheckRecord,
    slim: SlimRecord | None,
) -> dict[str, bytes]:
    """Return all the bundle's files by name. They hold no timings, so the same inputs give the same bytes."""
    model, spec, labels = resolved.model, resolved.spec, resolved.reference.labels
    shipped = [
        (each, models[bundle.model_file(each.name, c_name=options.c_name)].content) for each in formats
    ]
    files = {part: content for name, file in models.items() for part, content in _parts(name, file).items()}
    files[bundle.VOCABULARY] = _json(resolved.vocabulary)
    files[bundle.SELF_CHECK] = _self_check(resolved, shipped)
    if model.bag:
        files[bundle.BAG] = _json(model.bag.as_json())
    backends, rule = [each.name for each in formats if each.name != C_FORMAT], resolved.reference.task.rule
    # The bundle gets the lowest format whose readers give the right answers.
    needs_format = {
        # Such a file accepts one text per call, and older readers would pass it batches.
        3: options.quantize is QuantizationMode.INT8_FULL and any(each.takes_batches for each in formats),
        4: not backends,
        5: bool(rule.to_manifest()),
    }
    format_version = max([spec.to_manifest()[1], *(each for each, needed in needs_format.items() if needed)])
    checksums = {name: checksum(content) for name, content in files.items()}
    manifest = Manifest(format_version, labels, spec, model.id_count, backends, checksums, options.quantize)
    manifest = replace(manifest, c_name=options.c_name if C_FORMAT in options.format else None, rule=rule)
    is_file = isinstance(options.model, Path)
    record = ExportRecord(
        edgeclf=version("edgeclf"),
        route="general" if model.unsupported_reason else "fast",
        device=Path(options.device).stem,
        onnx_contrib_operators=[
            name for format, content in shipped for name in format.contrib_operators(content)
        ],
        keras=SourceModel.of(options.model, options.weights, options.output, options.out)
        if is_file
        else SourceModel(),
        check=check,
        slim=slim,
    )
    return files | {bundle.MANIFEST: _json(manifest.as_json() | record.as_json(), indent=2)}
