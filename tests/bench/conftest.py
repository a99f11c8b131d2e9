import shutil

import pytest

from edgeclf.bench import BenchOptions
from tests.helpers.texts import topic_texts, write_csv


@pytest.fixture
def shipped(topics, tmp_path):
    """The bundle away from its Keras model, with other texts than export saw."""
    bundle = shutil.copytree(topics.out, tmp_path / 'it\'s a "bundle"')
    return BenchOptions(bundles=[bundle], data=write_csv(tmp_path / "test.csv", topic_texts(90, 1)))
