"""The files of a bundle besides the models. docs/bundle.md specifies them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edgeclf.data import Data
from edgeclf.export.check.synthetic import example_texts, random_ids
from edgeclf.export.options import ExportOptions
from edgeclf.export.routes.route import ModelFile
from edgeclf.export.sample import Sample
from edgeclf.importers.models.source import SourceModel
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import CheckRecord, ExportRecord
from edgeclf.runtime import bundle
from edgeclf.runtime.manifest import Manifest, QuantizationMode, checksum
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.writers.format import Format

_ID_EXAMPLES = 7


def _json(value: Any, indent: int | None = None) -> bytes:
    return json.dumps(value, indent=indent, separators=None if indent else (",", ":")).encode() + b"\n"


def _self_check(sample: Sample, formats: list[Format], files: Mapping[str, bytes]) -> bytes:
    if sample.spec.split == "none":
        ids = random_ids(sample.spec, sample.model.id_count, _ID_EXAMPLES)
        texts: list[Any] = [None] * len(ids)
    else:
        texts = example_texts(sample.spec, sample.vocabulary)
        ids = Tokenizer(sample.spec, sample.vocabulary).rows(texts)
    scores = {each.name: each.run(files[bundle.model_file(each.name)], ids).tolist() for each in formats}
    examples = [
        {"text": text, "ids": ids[row].tolist(), "scores": {name: each[row] for name, each in scores.items()}}
        for row, text in enumerate(texts)
    ]
    return _json(examples)


def bundle_files(
    options: ExportOptions,
    data: Data | None,
    sample: Sample,
    formats: list[Format],
    models: Mapping[str, ModelFile],
    slim: SlimRecord | None,
) -> dict[str, bytes]:
    """Everything in the bundle, by name. It holds no timing, so the same inputs give the same bytes."""
    files = {name: file.content for name, file in models.items()}
    files[bundle.VOCABULARY] = _json(sample.vocabulary)
    files[bundle.SELF_CHECK] = _self_check(sample, formats, files)
    if sample.model.bag:
        files[bundle.BAG] = _json(asdict(sample.model.bag))
    format_version = sample.spec.to_manifest()[1]
    if options.quantize is QuantizationMode.INT8_FULL and any(each.takes_batches for each in formats):
        format_version = 3  # such a file takes one text a call, and earlier readers would give it batches
    manifest = Manifest(
        format_version,
        sample.reference.labels,
        sample.spec,
        sample.model.id_count,
        [each.name for each in formats],
        {name: checksum(content) for name, content in files.items()},
        options.quantize,
    )
    is_file = isinstance(options.model, Path)
    record = ExportRecord(
        edgeclf=version("edgeclf"),
        route="general" if sample.model.unsupported_reason else "fast",
        device=Path(options.device).stem,
        onnx_contrib_operators=[
            name for each in formats for name in each.contrib_operators(files[bundle.model_file(each.name)])
        ],
        keras=SourceModel.of(options.model, options.weights, options.out) if is_file else SourceModel(),
        check=CheckRecord(
            on="real text" if data else "generated ids only: unchecked on real text",
            data_digest=data.digest if data else None,
            limits=options.limits,
            same_ids_as_keras=sample.same_ids_as_keras,
            keras_accuracy=sample.reference.accuracy,
            coverage=sample.coverage,
            cut=sample.cut,
            files={name: file.report for name, file in models.items()},
        ),
        slim=slim,
    )
    return files | {bundle.MANIFEST: _json(manifest.as_json() | record.as_json(), indent=2)}
