import shutil
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, agent, bench
from edgeclf.bench.assessment import recommend
from edgeclf.bench.worker import Worker
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers.commands import edgeclf
from tests.helpers.texts import topic_texts, write_csv


@pytest.mark.slow
def test_every_variant_is_measured_in_its_own_process(topics):
    (report,) = bench(BenchOptions(bundles=[topics.out], data=topics.data)).bundles
    variants = {each.name: each for each in report.variants}
    assert list(variants) == ["keras float32", "tflite float32", "tflite int8", "onnx float32", "onnx int8"]
    assert report.tuned_on_this_data
    assert report.reference == "keras float32"
    texts, labels = zip(*topic_texts(600), strict=True)
    predicted = [result.label for result in Classifier.load(topics.out, "onnx").predict_batch(texts)]
    assert variants["onnx int8"].scores.accuracy == pytest.approx(
        100 * np.mean(np.array(labels) == predicted)
    )
    assert 1e-4 < variants["onnx int8"].scores.max_difference < 0.1
    assert variants["onnx float32"].scores.max_difference < 1e-4
    assert variants["tflite int8"].size_bytes == (topics.out / "model.tflite").stat().st_size
    assert 3 * variants["tflite int8"].peak_memory_bytes < variants["keras float32"].peak_memory_bytes
    assert all(0 < each.ids_in_us.p50 <= each.ids_in_us.p90 <= each.ids_in_us.p99 for each in report.variants)


def test_no_timed_text_builds_the_word_table_though_the_input_is_short(topics, monkeypatch):
    built, new_table = [], Tokenizer._new_word_table
    monkeypatch.setattr(Tokenizer, "_new_word_table", lambda self: built.append(self) or new_table(self))
    Worker().load(str(topics.out), "onnx", "model.onnx", "emulated", full="w5 " * 12)
    assert len(built) == 1


def test_without_keras_the_float_file_is_the_reference(shipped):
    report = bench(replace(shipped, limit=40, max_drop=50, max_latency=1e4))
    (bundle,) = report.bundles
    assert (bundle.rows, bundle.reference, bundle.tuned_on_this_data) == (40, "tflite float32", False)
    assert "is not there" in bundle.skipped["keras float32"]
    assert report.misses == []


def test_limits_apply_to_the_shipped_files(shipped):
    misses = bench(replace(shipped, max_drop=-50, max_latency=1e-6)).misses
    assert len(misses) == 4
    assert all("int8" in miss for miss in misses)


def test_a_drop_limit_needs_something_to_drop_from(shipped):
    shutil.rmtree(shipped.bundles[0] / "baseline")
    with pytest.raises(EdgeclfError, match="baseline"):
        bench(replace(shipped, max_drop=1))


@pytest.mark.slow
@pytest.mark.parametrize("node", ["soc/soc:firmware", "soc@107c000000/soc@107c000000:firmware", "none"])
def test_on_a_pi_it_measures_the_board_itself(topics, monkeypatch, tmp_path, node):
    (tmp_path / node).mkdir(parents=True)
    (tmp_path / node / "get_throttled").touch()
    monkeypatch.setattr(agent, "_PLATFORM", str(tmp_path))
    files = {
        "/proc/device-tree/model": "Raspberry Pi 5 Model B Rev 1.0",
        "/sys/class/thermal/thermal_zone0/temp": "61350",
        "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand",
        str(tmp_path / node / "get_throttled"): "50000",
    }
    monkeypatch.setattr(agent, "_read", lambda path: files.get(path, ""))
    (report,) = bench(BenchOptions(bundles=[topics.out], device=["pi"], max_latency=1e4)).bundles
    assert (report.device, report.method, report.throttled) == (
        "pi",
        "measured",
        None if node == "none" else False,
    )
    assert any("unknown whether it was throttled" in note for note in report.notes) == (node == "none")
    assert report.machine.startswith("Raspberry Pi 5")
    assert (report.before.governor, report.after.temperature_c) == ("ondemand", 61.35)


@pytest.mark.slow
def test_one_device_extra_is_enough_for_bench(topics, old_python, tmp_path):
    data = write_csv(tmp_path / "data.csv", topic_texts(30))
    shown = edgeclf("bench", topics.out, "--data", data, python=old_python).stdout
    assert "Skipped onnx int8: No runtime" in shown
    assert "reference" in next(line for line in shown.splitlines() if line.startswith("cpu: tflite float32"))


def test_c_is_a_variant_and_can_be_recommended(shipped_c):
    result = bench(shipped_c)
    variants = {each.name: each for each in result.bundles[0].variants}
    assert list(variants) == ["tflite float32", "tflite int8", "c float32", "c int8"]
    assert variants["c float32"].scores.max_difference < 1e-4
    assert variants["c int8"].size_bytes < (shipped_c.bundles[0] / "c/model.c").stat().st_size
    slowed = [
        each if each.name == "c int8" else replace(each, details=replace(each.details, costs=[1e6]))
        for each in variants.values()
    ]
    (recommended,) = recommend([replace(result.bundles[0], variants=slowed)], shipped_c)
    assert recommended.file == "c/model.c"
    assert 'backend="c"' in recommended.reason


def test_c_from_elsewhere_runs_only_with_trust_code(shipped_c, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "--trust-code" in bench(shipped_c).bundles[0].skipped["c int8"]
    assert not (tmp_path / "cache").exists()
    assert bench(replace(shipped_c, trust_code=True)).bundles[0].variants[-1].name == "c int8"
