"""The forms of one model that a benchmark compares."""

from dataclasses import dataclass

from edgeclf.importers.source import find_source
from edgeclf.runtime.bundle import Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError

KERAS = "keras float32"


@dataclass(frozen=True)
class Variant:
    name: str
    format: str
    file: str  # in the bundle; for Keras, a path
    size: int
    shipped: bool


def find_variants(bundle: Bundle, place: str) -> tuple[list[Variant], dict[str, str]]:
    """Those that are there, full precision first; and by name, why the others are not."""
    variants, skipped = [], {}
    try:
        if place in ("local", "gpu"):  # a board has no TensorFlow
            path, _, size = find_source(bundle)
            variants.append(Variant(KERAS, "keras", str(path), size, shipped=False))
    except EdgeclfError as error:
        skipped[KERAS] = str(error)
    quantize = bundle.entry(str, "quantize")
    for format in sorted(bundle.formats, reverse=True):
        for baseline in [False] if quantize == "none" else [True, False]:
            name = f"{format} {'float32' if baseline or quantize == 'none' else quantize}"
            file = model_file(format, baseline=baseline)
            if place == "gpu" and format == "tflite":
                skipped[name] = "LiteRT's interpreter has no CUDA delegate."
            elif baseline and not bundle.path(file).exists():
                skipped[name] = f"{bundle.folder / file} is not there."
            else:
                variants.append(Variant(name, format, file, len(bundle.read(file)), shipped=not baseline))
    return variants, skipped
