import shutil

import pytest

from edgeclf.bench import BenchOptions
from tests.helpers.texts import topic_texts, write_csv


@pytest.fixture
def shipped(topics, tmp_path):
    """Return options for a copy of the bundle without its Keras model, on texts that export has not seen."""
    bundle = shutil.copytree(topics.out, tmp_path / 'it\'s a "bundle"')
    return BenchOptions(bundles=[bundle], data=write_csv(tmp_path / "test.csv", topic_texts(90, 1)))
