"""What `edgeclf inspect` finds out about a model. For a bundle, its manifest says it all."""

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
    """A model that cannot be built yet has only the layers that its file lists, and no route."""

    saved_by: str
    size_bytes: int
    layers: list[LayerSummary]
    missing: dict[str, str] = field(default_factory=dict)  # flags with placeholders, each with its reason
    parameters: int | None = None
    interface: str | None = None
    route: str | None = None
    unsupported_reason: str | None = None  # what makes that the general one


def inspect_model(
    path: Path, weights: Path | None = None, custom_objects: CustomObjects = (), trust_code: bool = False
) -> ModelSummary:
    require("export", "tensorflow", "keras", "h5py")
    from edgeclf.importers.models.model_files import read_model

    saved = read_model(path, weights)
    summary = ModelSummary(saved.saved_by, checksum_and_size(path, weights)[1], _listed_layers(saved))
    if saved.weights is None:
        return replace(summary, missing={"--weights FILE": "The file holds only the architecture."})
    from edgeclf.export.inspection.loaded import describe  # TensorFlow takes seconds

    return describe(summary, path, weights, custom_objects, trust_code)


def _listed_layers(saved: ModelDescription) -> list[LayerSummary]:
    return [
        LayerSummary(str(entry["config"].get("name", "-")), str(entry["class_name"]))
        for entry in saved.objects()
        if isinstance(entry.get("config"), dict)
        and "trainable" in entry["config"]
        and entry["class_name"] not in MODEL_CLASSES
    ]
