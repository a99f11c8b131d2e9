"""Stores a benchmark's raw figures in a JSON file, which is saved after each row is measured."""

import json
import platform
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from fnmatch import fnmatchcase
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.bench.agent import Agent
from edgeclf.bench.places.local import describe
from edgeclf.support.safe_writes import write_file

FOLDER = Path(__file__).with_name("measurements")
_LIBRARIES = (
    "tensorflow",
    "keras",
    "tf2onnx",
    "ai-edge-litert",
    "onnxruntime",
    "tflite-micro",
    "scikit-learn",
    "jax",
    "openvino",
    "emx-onnx-cgen",
)

Figures = dict[str, Any]


def current_commit() -> str:
    """Return the commit of the code that is measured, marked if that code has uncommitted changes."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=FOLDER.parents[1], text=True).strip()

    changed = git("status", "--porcelain", "--", "edgeclf", "export", "devices", "benchmarks/*.py")
    return git("rev-parse", "--short", "HEAD") + (" with uncommitted changes" if changed else "")


def _library_versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


class Measurements:
    """The saved rows of one benchmark. Each has its figures, commit, date, machine and library versions."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.rows: dict[str, dict[str, Any]] = json.loads(file.read_text("utf-8")) if file.exists() else {}

    def figures(self, kind: str) -> dict[str, Figures]:
        """Return the figures of the rows named `kind/NAME`, by that name."""
        names = {key: key.removeprefix(f"{kind}/") for key in self.rows if key.startswith(f"{kind}/")}
        return {name: self.rows[key]["figures"] for key, name in names.items()}


class Run(Measurements):
    """Measures only the rows that the file lacks, so that an interrupted run can resume."""

    def __init__(self, file: Path, commit: str, only: Sequence[str] = (), restart: bool = False) -> None:
        super().__init__(file)
        self._commit, self._only = commit, only or ["*"]
        if restart:  # discard every row, so that nobody can remeasure only the bad ones
            self.rows = {}

    def lacks(self, key: str) -> bool:
        """Return whether this row is selected and has not been measured yet."""
        return key not in self.rows and any(fnmatchcase(key, pattern) for pattern in self._only)

    def measure(self, key: str, job: Callable[..., Figures], *arguments: Any) -> None:
        """Save the result of `job(*arguments)` as the row `key`, if it is selected and still missing."""
        if not self.lacks(key):
            return
        print(f"Measuring {key}", file=sys.stderr, flush=True)
        self.rows[key] = {
            "commit": self._commit,
            "date": date.today().isoformat(),
            "machine": describe(Agent().facts()),
            "libraries": _library_versions(),
            "figures": job(*arguments),
        }
        self.file.parent.mkdir(exist_ok=True)
        write_file(self.file, json.dumps(self.rows, indent=1, default=np.generic.item).encode() + b"\n")
