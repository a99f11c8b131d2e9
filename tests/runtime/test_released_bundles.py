"""Bundles that released versions wrote. Every later version must open them. Never write them again."""

import hashlib
import json
import shutil

import pytest

from edgeclf import Classifier
from edgeclf.runtime.backends import FORMATS
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.environment import RELEASED


@pytest.mark.parametrize("bundle", RELEASED, ids=lambda path: path.name)
def test_it_opens_answers_and_verifies(bundle):
    assert f"format-{json.loads((bundle / 'manifest.json').read_text())['format_version']}" == bundle.name
    for format in FORMATS:
        assert Classifier.load(bundle, format).predict("W4, w7! w10").label == "football"
    assert edgeclf("verify", bundle).stdout.count("passed") == 2
    assert edgeclf("inspect", bundle).returncode == 0


def test_verify_skips_a_runtime_that_the_device_lacks(old_python):
    lines = edgeclf("verify", RELEASED[0], python=old_python).stdout.splitlines()
    assert lines[0].startswith("tflite on tflite_runtime: passed")
    assert lines[1].startswith("onnx: skipped")


@pytest.mark.parametrize("changed", ["ids", "scores"])
def test_verify_fails_where_this_machine_gives_other_answers(tmp_path, changed):
    folder = shutil.copytree(RELEASED[0], tmp_path / "bundle")
    manifest, examples = (
        json.loads((folder / name).read_text()) for name in ("manifest.json", "selfcheck.json")
    )
    if changed == "ids":
        manifest["text"]["lower"] = "none"
    else:
        examples[2]["scores"]["onnx"][0] += 0.06
    (folder / "selfcheck.json").write_text(content := json.dumps(examples))
    assert_refused(edgeclf("verify", folder), "checksum")
    manifest["checksums"]["selfcheck.json"] = hashlib.sha256(content.encode()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert_refused(edgeclf("verify", folder), "onnx would not give the answers", status=1)
