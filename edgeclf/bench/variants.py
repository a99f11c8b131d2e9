"""Lists the variants that a benchmark compares: the Keras model, and each float and quantized file."""

from dataclasses import dataclass, replace

from edgeclf.bench.gpu import GPU_FORMAT
from edgeclf.bench.places import PlaceKind
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.c_trust import UNTRUSTED, was_exported_here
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


def find_variants(bundle: Bundle, place: PlaceKind, trust_code: bool) -> tuple[list[Variant], dict[str, str]]:
    """Return the variants that can run, full precision first, and why each of the others is skipped."""
    variants, skipped, record = [], {}, ExportRecord.of(bundle)
    in_keras = Variant(KERAS, QuantizationMode.NONE)
    try:
        if place in ("local", "gpu"):  # a board has no TensorFlow
            path, _, size = record.keras.find(bundle.folder, trust_code)
            variants.append(replace(in_keras, file=str(path), size=size))
    except EdgeclfError as error:
        skipped[in_keras.name] = str(error)
    for format in (each for each in ALL_FORMATS if each in bundle.formats):
        for mode in dict.fromkeys([QuantizationMode.NONE, bundle.quantization]):
            shipped = mode is bundle.quantization
            variant = Variant(format, mode, bundle.model_file(format, baseline=not shipped), shipped=shipped)
            if place == "gpu" and format != GPU_FORMAT:
                skipped[variant.name] = "Its runtime has no CUDA support."
            elif not shipped and not bundle.path(variant.file).exists():
                skipped[variant.name] = f"{bundle.folder / variant.file} is not there."
            elif format != C_FORMAT:
                variants.append(replace(variant, size=len(bundle.read(variant.file))))
            elif was_exported_here(bundle.read_model(variant.file)) or trust_code:
                # What counts on a device is the size of the compiled file, which export has recorded.
                checked = record.check.files.get(variant.file)
                variants.append(replace(variant, size=checked.size if checked else 0))
            else:
                skipped[variant.name] = UNTRUSTED
    return variants, skipped
