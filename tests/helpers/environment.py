"""Where things are, and what to do without a program that a test needs."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASED = sorted((ROOT / "tests/runtime/released").iterdir())


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Not installed: {what}")
