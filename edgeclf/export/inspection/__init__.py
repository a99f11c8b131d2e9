"""Summarizes a Keras model for `edgeclf inspect`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from edgeclf.importers.models.description import MODEL_CLASSES, ModelDescription
from edgeclf.importers.models.source import checksum_and_size
from edgeclf.importers.options import CustomObjects
from edgeclf.runtime.errors import require


@dataclass(frozen=True)
class LayerSummary:
    name: str
    kind: str
    output: str = "-"
    parameters: int | None = None


@dataclass(frozen=True)
class ModelSummary:
    """What is known about a model. One that cannot be built yet has no route and no layer shapes."""

    saved_by: str
    size_bytes: int
    layers: list[LayerSummary]
    missing: dict[str, str] = field(default_factory=dict)  # the flags that export needs, each with its help
    parameters: int | None = None
    interface: str | None = None
    route: str | None = None
    unsupported_reason: str | None = None  # why the model needs the general route


def inspect_model(
    path: Path,
    weights: Path | None = None,
    custom_objects: CustomObjects = (),
    trust_code: bool = False,
    output: str | None = None,
) -> ModelSummary:
    """Return a summary of a saved model, with the flags that exporting it needs."""
    require("export", "tensorflow", "keras", "h5py")
    from edgeclf.importers.models.model_files import read_model

    saved = read_model(path, weights)
    summary = ModelSummary(saved.saved_by, checksum_and_size(path, weights)[1], _listed_layers(saved))
    if saved.weights is None:
        return replace(summary, missing={"--weights FILE": "The file holds only the architecture."})
    from edgeclf.export.inspection.loaded import describe  # imported late: TensorFlow is slow to load

    return describe(summary, path, weights, custom_objects, trust_code, output)


def _listed_layers(saved: ModelDescription) -> list[LayerSummary]:
    """Return the layers that the model's file lists, without building the model."""
    return [
        LayerSummary(str(entry["config"].get("name", "-")), str(entry["class_name"]))
        for entry in saved.objects()
        if isinstance(entry.get("config"), dict)
        and "trainable" in entry["config"]
        and entry["class_name"] not in MODEL_CLASSES
    ]
