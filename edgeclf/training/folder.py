"""Writes the output folder of training. Export and bench need no flags when they run in it."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.data import Data
from edgeclf.data.records import write_json_lines
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.text_file import text_file_content
from edgeclf.importers.tokenizers.training_run import TEXT_FILE, TRAINING_FILE
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.support.folder_updates import finish_killed_update, updating
from edgeclf.support.processes import uninterrupted
from edgeclf.support.settings import DEFAULT_FILE
from edgeclf.training.folder_settings import new_settings, updated_settings, written_by
from edgeclf.training.model_config import ARCHITECTURES
from edgeclf.training.options import TrainOptions
from edgeclf.training.splits import Splits

MODEL, PAGE = "model.keras", "report.html"
_UNFINISHED = "unfinished"


def _write_split(data: Data, path: Path) -> None:
    """Write token ids as .npz, and texts as JSON Lines.

    CSV is avoided because a spreadsheet program would interpret some texts as formulas.
    """
    if data.ids:
        tokenizer = Tokenizer(TextSpec(length=data.ids.length, padding=data.ids.padding or "post"), {})
        ids = np.concatenate([tokenizer.pad_or_truncate(row) for row in data.ids.rows])
        np.savez_compressed(path, ids=ids, labels=np.array(data.labels))
    else:
        write_json_lines(data, path)


class Folder:
    """The output folder of one training run.

    Files go to a subfolder until `finish` is called, so an interrupted run never replaces a finished one.
    With several architectures, each gets its own folder, and they share the splits.
    """

    def __init__(self, options: TrainOptions, splits: Splits, command: str) -> None:
        """Check that the folder can be written, so that a problem shows before training and not after it."""
        self.path, self.training_digest = options.out, splits.parts["train"].digest
        self._options, self._command, self._splits = options, command, splits
        self._several, self._best = len(options.arch) > 1, options.arch[0]
        self._suffix = ".npz" if splits.parts["train"].ids else ".jsonl"
        self._written: set[Path] = set()
        with self._write_errors():
            finish_killed_update(self.path)
            self.replaces_a_model = self._check_destination()
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()

    def of(self, arch: str) -> Path:
        """Return the folder that holds this architecture's model."""
        return self.path / self._prefix(arch)

    def _prefix(self, arch: str) -> str:
        return f"{arch}/" if self._several else ""

    def _check_destination(self) -> bool:
        """Return whether an earlier run's files are there, and raise if they may not be replaced."""
        options, own = self._options, (MODEL, TEXT_FILE, DEFAULT_FILE.name)
        names = [self._prefix(arch) + name for arch in options.arch for name in own]
        names += [
            DEFAULT_FILE.name,
            PAGE,
            TRAINING_FILE,
            *(part + self._suffix for part in self._splits.parts),
        ]
        if not (taken := [options.out / name for name in names if (options.out / name).exists()]):
            return False
        settings = options.out / DEFAULT_FILE
        marked = settings.is_file() and written_by(settings.read_bytes(), self._command)
        if not marked and not (self._command == "train" and self._earlier_best()):
            raise EdgeclfError(
                f"Will not write into {options.out}, which holds other files: {taken[0].name}. "
                "Choose another --out."
            )
        for given in filter(None, (options.data, options.test)):
            if given.exists() and any(map(given.samefile, taken)):
                raise EdgeclfError(f"Training would overwrite its own data, {given}. Choose another --out.")
        if not options.overwrite:
            raise EdgeclfError(f"{options.out} holds an earlier model. Pass --overwrite or another --out.")
        return True

    def _earlier_best(self) -> str:
        """Return the best architecture of the earlier run in --out, or an empty string if there is none."""
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            record = json.loads((self._options.out / TRAINING_FILE).read_bytes())
            if record["best"] in ARCHITECTURES and record["models"]:
                return str(record["best"])
        return ""

    @contextmanager
    def _write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EdgeclfError(f"Cannot write to {self.path}: {error.strerror or error}.") from None

    def _new_subfolder(self) -> Path:
        numbers = count(1)
        while True:
            folder = self._options.out / f"{_UNFINISHED}-{next(numbers)}".removesuffix("-1")
            with suppress(FileExistsError):
                folder.mkdir()
                return folder

    @uninterrupted()  # a second Ctrl-C must not interrupt the saving
    def save(self, arch: str, model: Any, tokenizer: ImportedTokenizer, **run: object) -> None:
        """Save a model with its tokenizer and settings. The first call also saves the splits."""
        own, up, is_first = self._prefix(arch), "../" * self._several, not self._written
        with self._write_errors():
            if is_first:
                self.path = self._new_subfolder()
            with updating(self.path) as update:
                model.save(file := update.path(own + MODEL))
                run |= {"validation": f"{up}validation{self._suffix}", "task": self._splits.task.name}
                text = text_file_content(tokenizer, file, training_digest=self.training_digest, **run)
                update.path(own + TEXT_FILE).write_bytes(text)
                settings = new_settings(self._command, self._suffix, splits=up)
                update.path(own + DEFAULT_FILE.name).write_bytes(settings)
                for part, data in self._splits.parts.items() if is_first else ():
                    _write_split(data, update.path(part + self._suffix))
                self._written.update(update.names())

    def choose(self, best: str) -> None:
        """Point the top-level settings file at the best architecture."""
        self._best = best
        self.write({DEFAULT_FILE.name: new_settings(self._command, self._suffix, self._prefix(best))})

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write these files into the run's folder, all at once."""
        with self._write_errors(), updating(self.path) as update:
            for name, content in files.items():
                update.path(name).write_bytes(content)
            self._written.update(update.names())

    @uninterrupted()
    def finish(self) -> None:
        """Move the run's files from its subfolder into --out, all at once."""
        out = self._options.out
        if self.path == out:
            return
        try:
            with self._write_errors(), updating(out) as update:
                self._check_destination()  # another run may have ended meanwhile
                for name in self._written:
                    if name.name == DEFAULT_FILE.name and (out / name).exists():
                        update.path(name).write_bytes(self._kept_settings(name))
                    else:
                        shutil.copyfile(self.path / name, update.path(name))
        except EdgeclfError as error:
            raise EdgeclfError(f"{error}\nThe new model is in {self.path}.") from None
        with self._write_errors(), updating(self.path) as update:
            update.remove(map(str, self._written))
        with suppress(OSError):
            self.path.rmdir()
        self.path = out

    def _kept_settings(self, name: Path) -> bytes:
        """Return an earlier run's settings file with the user's edits, pointed at this run's files."""
        paths = {"model": self._prefix(self._best)} if name == DEFAULT_FILE else {"splits": "../"}
        earlier = (self._options.out / name).read_bytes()
        return updated_settings(earlier, self._earlier_best(), self._suffix, **paths)
