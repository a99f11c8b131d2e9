"""The files of a bundle besides the models. docs/bundle.md specifies them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edgeclf.data import Data
from edgeclf.export.check import run_file
from edgeclf.export.files import ModelFile
from edgeclf.export.made_up import example_texts, random_ids
from edgeclf.export.options import ExportOptions
from edgeclf.export.sample import Sample
from edgeclf.importers.source import source_record
from edgeclf.runtime import bundle
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.slimming.record import SlimRecord
from edgeclf.writers.onnx_graph import contrib_operators

_ID_EXAMPLES = 7


def _json(value: Any, indent: int | None = None) -> bytes:
    return json.dumps(value, indent=indent, separators=None if indent else (",", ":")).encode() + b"\n"


def _self_check(sample: Sample, formats: list[str], files: Mapping[str, bytes]) -> bytes:
    if sample.spec.split == "none":
        ids = random_ids(sample.spec, sample.model.id_count, _ID_EXAMPLES)
        texts: list[Any] = [None] * len(ids)
    else:
        texts = example_texts(sample.spec, sample.vocabulary)
        ids = Tokenizer(sample.spec, sample.vocabulary).rows(texts)
    scores = {format: run_file(format, files[bundle.model_file(format)], ids).tolist() for format in formats}
    return _json(
        [
            {
                "text": text,
                "ids": ids[row].tolist(),
                "scores": {format: scores[format][row] for format in formats},
            }
            for row, text in enumerate(texts)
        ]
    )


def bundle_files(
    options: ExportOptions,
    data: Data | None,
    sample: Sample,
    formats: list[str],
    models: Mapping[str, ModelFile],
    slim: SlimRecord | None,
) -> dict[str, bytes]:
    """Everything in the bundle, by name. It holds no timing, so the same inputs give the same bytes."""
    files = {name: file.content for name, file in models.items()}
    files[bundle.VOCABULARY] = _json(sample.vocabulary)
    files[bundle.SELF_CHECK] = _self_check(sample, formats, files)
    if sample.model.bag:
        files[bundle.BAG] = _json(asdict(sample.model.bag))
    text, format_version = sample.spec.to_manifest()
    onnx_file = files.get(bundle.model_file("onnx"))
    if onnx_file and options.quantize == "int8-full":
        format_version = 3  # earlier readers would give it batches
    manifest = {
        "format": bundle.FORMAT,
        "format_version": format_version,
        "edgeclf": version("edgeclf"),
        "labels": sample.reference.labels,
        "text": text,
        "id_count": sample.model.id_count,
        "route": "general" if sample.model.obstacle else "fast",
        "backends": formats,
        "quantize": options.quantize,
        "device": Path(options.device).stem,
        "onnx_contrib_operators": contrib_operators(onnx_file) if onnx_file else [],
        "checksums": {name: bundle.checksum(content) for name, content in files.items()},
        "keras": source_record(options.model, options.weights, options.out),
        "check": {
            "on": "real text" if data else "generated ids only: unchecked on real text",
            "data_digest": data and data.digest,
            "limits": {
                name: getattr(options, name) for name in ("max_drop", "max_class_drop", "min_agreement")
            },
            "same_ids_as_keras": sample.same_ids_as_keras,
            "keras_accuracy": sample.reference.accuracy,
            "coverage": sample.coverage and asdict(sample.coverage),
            "cut": sample.cut and asdict(sample.cut),
            "files": {name: asdict(file.report) for name, file in models.items()},
        },
    }
    manifest["settings_checksum"] = bundle.settings_checksum(manifest)
    if slim:
        manifest["slim"] = asdict(slim)
    return files | {bundle.MANIFEST: _json(manifest, indent=2)}
