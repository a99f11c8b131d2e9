"""One folder of text files per class, as IMDB and Reuter_50_50 are distributed."""

from collections import Counter
from pathlib import Path

from edgeclf.data.rows import Data, skipped_note
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.files import read_text, unreadable
from edgeclf.support.limits import check_unpacked_size

_UNLABELLED = "unsup"  # IMDB's name for its reviews without a rating
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def _entries(folder: Path) -> list[Path]:
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(entry for entry in visible if entry.name.lower() not in _SYSTEM_FILES)


def read_folder(path: Path, encoding: str | None) -> Data:
    skipped: Counter[str] = Counter()
    files: list[Path] = []
    try:
        for entry in _entries(path):
            if not entry.is_dir():
                skipped["files outside any class folder"] += 1
            elif entry.name == _UNLABELLED:
                skipped[f"files in {_UNLABELLED}"] += len(_entries(entry))
            else:
                files += _entries(entry)
        if nested := next((file for file in files if file.is_dir()), None):
            inner = nested.parent
            raise EdgeclfError(f"{inner} holds folders, not one class's texts. Did you mean --data {inner}?")
        texts = [file for file in files if file.suffix.lower() == ".txt"] or files
        skipped["files that are not .txt"] = len(files) - len(texts)
        check_unpacked_size(path, sum(file.stat().st_size for file in texts))
    except OSError as error:
        raise unreadable(error.filename or path, encoding, error) from None
    if not texts:
        raise EdgeclfError(f"{path} has no texts. Put each class's text files in a subfolder of their own.")
    labels = [" ".join(file.parent.name.split()) for file in texts]
    contents = [read_text(file, encoding) for file in texts]
    return Data(path, contents, labels, notes=skipped_note(path, skipped))
