"""The forms of one model that a benchmark compares."""

from dataclasses import dataclass, replace

from edgeclf.bench.gpu import GPU_FORMAT
from edgeclf.bench.places import PlaceKind
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import QuantizationMode

KERAS = "keras"  # in the place of a format


@dataclass(frozen=True)
class Variant:
    format: str
    mode: QuantizationMode
    file: str = ""  # in the bundle; for Keras, a path
    size: int = 0
    shipped: bool = False

    @property
    def name(self) -> str:
        return f"{self.format} {self.mode.label}"


def find_variants(bundle: Bundle, place: PlaceKind) -> tuple[list[Variant], dict[str, str]]:
    """Return those that can run, full precision first, and by name the reason why each other one cannot."""
    variants, skipped, source = [], {}, ExportRecord.of(bundle).keras
    in_keras = Variant(KERAS, QuantizationMode.NONE)
    try:
        if place in ("local", "gpu"):  # a board has no TensorFlow
            path, _, size = source.find(bundle.folder)
            variants.append(replace(in_keras, file=str(path), size=size))
    except EdgeclfError as error:
        skipped[in_keras.name] = str(error)
    for format in (each for each in FORMATS if each in bundle.formats):
        for mode in dict.fromkeys([QuantizationMode.NONE, bundle.quantization]):
            shipped = mode is bundle.quantization
            variant = Variant(format, mode, model_file(format, baseline=not shipped), shipped=shipped)
            if place == "gpu" and format != GPU_FORMAT:
                skipped[variant.name] = "Its runtime has no CUDA support."
            elif not shipped and not bundle.path(variant.file).exists():
                skipped[variant.name] = f"{bundle.folder / variant.file} is not there."
            else:
                variants.append(replace(variant, size=len(bundle.read(variant.file))))
    return variants, skipped
