"""Builds a bundle's manifest, vocabulary and self-check, as specified in docs/bundle.md."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edgeclf.export.check.synthetic import example_texts, random_ids
from edgeclf.export.options import ExportOptions
from edgeclf.export.resolve import ResolvedModel
from edgeclf.export.routes.route import ModelFile
from edgeclf.importers.models.source import SourceModel
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import CheckRecord, ExportRecord
from edgeclf.runtime import bundle
from edgeclf.runtime.manifest import Manifest, QuantizationMode, checksum
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.writers.format import Format

_ID_EXAMPLES = 7  # self-check examples in a bundle that has no tokenizer


def _json(value: Any, indent: int | None = None) -> bytes:
    return json.dumps(value, indent=indent, separators=None if indent else (",", ":")).encode() + b"\n"


def _self_check(resolved: ResolvedModel, formats: list[Format], files: Mapping[str, bytes]) -> bytes:
    """Return selfcheck.json: synthetic texts with their token ids, and their scores in each format."""
    if resolved.spec.split == "none":
        ids = random_ids(resolved.spec, resolved.model.id_count, _ID_EXAMPLES)
        texts: list[Any] = [None] * len(ids)
    else:
        texts = example_texts(resolved.spec, resolved.vocabulary)
        ids = Tokenizer(resolved.spec, resolved.vocabulary).rows(texts)
    scores = {each.name: each.run(files[bundle.model_file(each.name)], ids).tolist() for each in formats}
    examples = [
        {"text": text, "ids": ids[row].tolist(), "scores": {name: each[row] for name, each in scores.items()}}
        for row, text in enumerate(texts)
    ]
    return _json(examples)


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
    files = {name: file.content for name, file in models.items()}
    files[bundle.VOCABULARY] = _json(resolved.vocabulary)
    files[bundle.SELF_CHECK] = _self_check(resolved, formats, files)
    if model.bag:
        files[bundle.BAG] = _json(asdict(model.bag))
    format_version = spec.to_manifest()[1]
    if options.quantize is QuantizationMode.INT8_FULL and any(each.takes_batches for each in formats):
        format_version = 3  # such a file accepts one text per call, and older readers would pass it batches
    backends = [each.name for each in formats]
    checksums = {name: checksum(content) for name, content in files.items()}
    manifest = Manifest(format_version, labels, spec, model.id_count, backends, checksums, options.quantize)
    is_file = isinstance(options.model, Path)
    record = ExportRecord(
        edgeclf=version("edgeclf"),
        route="general" if model.unsupported_reason else "fast",
        device=Path(options.device).stem,
        onnx_contrib_operators=[
            name for each in formats for name in each.contrib_operators(files[bundle.model_file(each.name)])
        ],
        keras=SourceModel.of(options.model, options.weights, options.out) if is_file else SourceModel(),
        check=check,
        slim=slim,
    )
    return files | {bundle.MANIFEST: _json(manifest.as_json() | record.as_json(), indent=2)}
