"""Writing a bundle: all of it or nothing, and never over anything but a bundle's own files."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import BAG, MANIFEST, SELF_CHECK, VOCABULARY, Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError

_STAGING = ".edgeclf-staging-"
_BASELINES = [model_file(format, baseline=True) for format in FORMATS]
_NAMES = [*_BASELINES, BAG, *map(model_file, FORMATS), VOCABULARY, SELF_CHECK, MANIFEST]


def check_destination(folder: Path) -> set[str]:
    """The files of an earlier bundle in `folder`, which may be replaced."""
    try:
        if not folder.exists() or all(entry.name.startswith(_STAGING) for entry in folder.iterdir()):
            return set()
        return {MANIFEST, *Bundle(folder).checksums}
    except OSError as error:
        raise EdgeclfError(f"Cannot write a bundle to {folder}: {error.strerror}.") from None
    except EdgeclfError as error:
        raise EdgeclfError(f"Will not overwrite {folder}; choose another --out. {error}") from None


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    earlier = check_destination(folder)
    for name in files:
        if name not in earlier and (folder / name).exists():
            raise EdgeclfError(f"Will not overwrite {folder / name}: it is not part of the bundle there.")
    try:
        folder = folder.resolve()
        replacing = folder.exists()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=_STAGING, dir=folder if replacing else folder.parent
        ) as staging:
            new, old = Path(staging, "new"), Path(staging, "old")
            for name, content in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)
            if replacing:
                leaving = [(folder / name, old / name) for name in _NAMES if name in earlier]
                _move_all(leaving + [(new / name, folder / name) for name in _NAMES if name in files])
            else:
                new.rename(folder)
    except OSError as error:
        raise EdgeclfError(f"Cannot write a bundle to {folder}: {error.strerror}.") from None
    baselines = (folder / _BASELINES[0]).parent
    if baselines.is_dir() and not any(baselines.iterdir()):
        baselines.rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or, on any failure or interrupt, none."""
    begun = []
    try:
        for source, target in moves:
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                begun.append((source, target))
                source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise
