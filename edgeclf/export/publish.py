"""Writing a bundle: all of it or nothing, and never over anything but a bundle's own files."""

from collections.abc import Mapping
from pathlib import Path

from edgeclf.runtime.bundle import BAG, MANIFEST, SELF_CHECK, VOCABULARY, Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.folder_updates import is_bookkeeping, updating, waiting_for_writers
from edgeclf.writers import FORMAT_NAMES

_BASELINES = [model_file(format, baseline=True) for format in FORMAT_NAMES]
_NAMES = {*_BASELINES, BAG, *map(model_file, FORMAT_NAMES), VOCABULARY, SELF_CHECK, MANIFEST}


def _earlier_files(folder: Path) -> set[str]:
    if all(map(is_bookkeeping, folder.iterdir())):
        return set()
    try:
        return {MANIFEST, *Bundle(folder).checksums} & _NAMES
    except EdgeclfError as error:
        raise EdgeclfError(f"Will not overwrite {folder}; choose another --out. {error}") from None


def _unwritable(folder: Path, error: OSError) -> EdgeclfError:
    return EdgeclfError(f"Cannot write a bundle to {folder}: {error.strerror}.")


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but a bundle, before the work of an export is done."""
    try:
        if folder.exists():
            with waiting_for_writers(folder):
                _earlier_files(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    try:
        with updating(folder) as update:
            earlier = _earlier_files(folder)
            for name, content in files.items():
                if name not in earlier and (folder / name).exists():
                    raise EdgeclfError(
                        f"Will not overwrite {folder / name}: it is not part of the bundle there."
                    )
                update.path(name).write_bytes(content)
            update.remove(earlier - files.keys())
    except OSError as error:
        raise _unwritable(folder, error) from None
