import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from edgeclf.export import ExportOptions, export
from tests import models

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# What the tests download for boards stays with the virtual environment, and out of the user's own cache.
os.environ["XDG_CACHE_HOME"] = str(Path(sys.prefix, "test-cache"))
os.environ["XDG_CONFIG_HOME"] = str(Path(sys.prefix, "test-config"))


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Not installed: {what}")


@pytest.fixture(scope="session")
def old_python():
    """A Python with edgeclf[tflite-runtime] and nothing else. `make install` creates it."""
    python = Path(sys.prefix, "tflite-2.14/bin/python")
    if not python.exists() or subprocess.run([python, "-c", "import tflite_runtime"]).returncode:
        lacking("tflite-runtime 2.14")
    return python


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    """The options of a good export, with its model, word index and data. Its bundle exists."""
    folder = tmp_path_factory.mktemp("topics")
    options = ExportOptions(
        model=models.save(models.topic_model(), folder),
        tokenizer=models.write_word_index(folder),
        index_from=0,
        data=models.write_csv(folder / "data.csv", models.topic_texts(600)),
        padding="pre",
        truncating="pre",
        out=folder / "bundle",
    )
    export(options)
    return options
