import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from edgeclf.bench import measure
from edgeclf.export import ExportOptions, export
from tests.helpers.environment import lacking
from tests.helpers.runtimes import OldRuntime
from tests.helpers.texts import topic_texts, write_csv, write_word_index

pytest.register_assert_rewrite("tests.helpers.commands", "tests.helpers.cases")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# What the tests download for boards stays with the virtual environment, and out of the user's own cache.
os.environ["XDG_CACHE_HOME"] = str(Path(sys.prefix, "test-cache"))
os.environ["XDG_CONFIG_HOME"] = str(Path(sys.prefix, "test-config"))


@pytest.fixture(scope="session")
def old_python():
    """A Python with edgeclf[tflite-runtime] and nothing else. `make install` creates it."""
    python = Path(sys.prefix, "tflite-2.14/bin/python")
    if not python.exists() or subprocess.run([python, "-c", "import tflite_runtime"]).returncode:
        lacking("tflite-runtime 2.14")
    return python


@pytest.fixture(scope="session")
def old_runtime(old_python):
    runtime = OldRuntime(old_python)
    yield runtime
    runtime.close()


@pytest.fixture(scope="session", autouse=True)
def short_benchmarks():
    """Tests need bench's figures, but not their precision. As a command, it keeps its usual pace."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "_MEASURED", replace(measure._MEASURED, rounds=(2, 2)))
        yield


@pytest.fixture
def case(request):
    """The pattern that `each_pattern` names."""
    from tests.helpers.cases import build_case

    return build_case(request.param)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests on one worker, so that its fixtures are built once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    """The options of a good export, with its model, word index and data. Its bundle exists."""
    from tests.helpers import models  # imports TensorFlow, which many tests do without

    folder = tmp_path_factory.mktemp("topics")
    options = ExportOptions(
        model=models.save(models.topic_model(), folder),
        tokenizer=write_word_index(folder),
        index_from=0,
        data=write_csv(folder / "data.csv", topic_texts(600)),
        padding="pre",
        truncating="pre",
        out=folder / "bundle",
    )
    export(options)
    return options


@pytest.fixture(scope="session")
def topics_in_c(topics):
    """The same export with C added, in a bundle of its own."""
    options = replace(topics, format=["tflite", "c"], out=topics.out.with_name("with-c"))
    export(options)
    return options
