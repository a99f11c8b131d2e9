"""Lists the variants that a benchmark compares: the Keras model, and each float and quantized file."""

from dataclasses import dataclass, replace

from edgeclf.bench.gpu import GPU_FORMAT
from edgeclf.bench.places import PlaceKind
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import QuantizationMode

KERAS = "keras"  # the format name of the original model


@dataclass(frozen=True)
class Variant:
    """One model in one format and precision."""

    format: str
    mode: QuantizationMode
    file: str = ""  # the name in the bundle, or the path of the Keras model
    size: int = 0
    shipped: bool = False  # False for a full-precision baseline

    @property
    def name(self) -> str:
        return f"{self.format} {self.mode.label}"


def find_variants(bundle: Bundle, place: PlaceKind) -> tuple[list[Variant], dict[str, str]]:
    """Return the variants that can run, full precision first, and why each of the others is skipped."""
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
