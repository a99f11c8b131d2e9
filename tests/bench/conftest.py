import shutil
from dataclasses import replace

import pytest

from edgeclf.bench import BenchOptions
from tests.helpers.texts import topic_texts, write_csv


@pytest.fixture
def shipped(topics, tmp_path):
    """Return options for a copy of the bundle without its Keras model, on texts that export has not seen."""
    bundle = shutil.copytree(topics.out, tmp_path / 'it\'s a "bundle"')
    return BenchOptions(bundles=[bundle], data=write_csv(tmp_path / "test.csv", topic_texts(90, 1)))


@pytest.fixture
def shipped_c(topics_in_c, shipped, tmp_path):
    """The same for the bundle with TFLite and C."""
    return replace(shipped, bundles=[shutil.copytree(topics_in_c.out, tmp_path / "with c")])
