"""Writes a bundle to its folder atomically, and never overwrites anything but an earlier bundle's files."""

from collections.abc import Mapping
from pathlib import Path

from edgeclf.runtime.bundle import BAG, MANIFEST, SELF_CHECK, VOCABULARY, Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.folder_updates import is_bookkeeping, updating, waiting_for_writers


def _existing_files(folder: Path) -> set[str]:
    """Return the names of the bundle's files in `folder`, which must be empty or hold a bundle."""
    if all(map(is_bookkeeping, folder.iterdir())):
        return set()
    try:
        bundle = Bundle(folder)
    except EdgeclfError as error:
        raise EdgeclfError(f"Cannot overwrite {folder}. Choose another --out. {error}") from None
    return {MANIFEST} | (bundle.checksums.keys() & {*bundle.model_parts(), BAG, VOCABULARY, SELF_CHECK})


def _write_error(folder: Path, error: OSError) -> EdgeclfError:
    return EdgeclfError(f"Cannot write a bundle to {folder}: {error.strerror}. Choose another --out.")


def check_destination(folder: Path) -> None:
    """Raise an error, before any slow work, if `folder` is neither empty nor a bundle."""
    try:
        if folder.exists():
            with waiting_for_writers(folder):
                _existing_files(folder)
    except OSError as error:
        raise _write_error(folder, error) from None


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    """Write `files` to `folder` in place of any earlier bundle, and roll back on failure."""
    try:
        with updating(folder) as update:
            existing = _existing_files(folder)
            for name, content in files.items():
                if name not in existing and (folder / name).exists():
                    raise EdgeclfError(
                        f"{folder / name} is not part of the bundle there. Move it, or choose another --out."
                    )
                update.path(name).write_bytes(content)
            update.remove(existing - files.keys())
    except OSError as error:
        raise _write_error(folder, error) from None
