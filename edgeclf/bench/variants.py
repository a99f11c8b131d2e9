"""The forms of one model that a benchmark compares."""

from dataclasses import dataclass

from edgeclf.runtime.bundle import Bundle, checksum, model_file

KERAS = "keras float32"


@dataclass(frozen=True)
class Variant:
    name: str
    format: str
    file: str  # in the bundle; for Keras, a path
    size: int
    shipped: bool


def find_variants(bundle: Bundle) -> tuple[list[Variant], dict[str, str]]:
    """Those that are there, full precision first; and by name, why the others are not."""
    variants, skipped = [], {}
    path = bundle.folder / bundle.manifest["keras"]["path"]
    if not path.is_file():
        skipped[KERAS] = f"{path} is not there."
    elif checksum(path.read_bytes()) != bundle.manifest["keras"]["checksum"]:
        skipped[KERAS] = f"{path} has changed since the export."
    else:
        variants.append(Variant(KERAS, "keras", str(path), path.stat().st_size, shipped=False))
    quantize = bundle.manifest["quantize"]
    for format in sorted(bundle.formats, reverse=True):
        for baseline in [False] if quantize == "none" else [True, False]:
            name = f"{format} {'float32' if baseline or quantize == 'none' else quantize}"
            file = model_file(format, baseline=baseline)
            if baseline and not (bundle.folder / file).exists():
                skipped[name] = f"{bundle.folder / file} is not there."
            else:
                variants.append(Variant(name, format, file, len(bundle.read(file)), shipped=not baseline))
    return variants, skipped
