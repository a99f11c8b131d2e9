"""The real aarch64 runtimes under QEMU."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import bench, measure
from edgeclf.bench.places import arm_system
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.support.profiles import find_profile, find_target
from edgeclf.writers import load_format
from tests.helpers import models
from tests.helpers.environment import lacking

pytestmark = pytest.mark.slow


@pytest.fixture
def emulator():
    if missing := arm_system.what_is_missing():
        lacking(missing)


def test_an_emulated_board_gives_the_same_labels_but_no_times(emulator, shipped, monkeypatch):
    schedule = replace(measure._EMULATED, total_seconds=1e-3, seconds_for_rounds=0)
    monkeypatch.setattr(measure, "_EMULATED", schedule)
    result = bench(replace(shipped, device=["cpu", "pi"]))
    here, board = result.bundles
    assert (result.device, result.method) == ("cpu + pi4", "measured + emulated")
    assert (here.rows, board.rows) == (90, 8)
    assert any("8 of the 90" in note for note in board.notes)
    assert any("not validated on hardware" in note for note in board.notes)
    (same_rows,) = bench(replace(shipped, limit=8)).bundles
    assert [each.confusion for each in board.variants] == [each.confusion for each in same_rows.variants]
    for variant in result.as_json()["bundles"][1]["variants"]:
        counts = variant["emulation"]
        assert 1000 < counts["ids_in_instructions"] < counts["text_in_instructions"] < 1e6
        assert counts["estimated_text_in_us"] == pytest.approx(
            counts["text_in_instructions"] / np.array([2700, 900])
        )
        assert {variant[key] for key in ("text_in_us", "ids_in_us", "load_ms", "batch_texts_per_second")} == {
            None
        }


def test_the_count_follows_the_work_and_the_boards_own_kernels(emulator, tmp_path):
    model = load_keras_model(models.classifier(models.layers.LSTM(128), length=64, mask=True))
    network, tflite = Network(model.layers, 64), load_format("tflite")
    (tmp_path / "model.tflite").write_bytes(
        tflite.write(quantize(network, tflite.int8_plan(network, find_target("any")), {}))
    )
    rows, per_step = [[0] * (64 - size) + [7] * size for size in (16, 32, 48, 16)], {}
    for board in ("pi4", "pi5"):
        with emulated_place(find_profile(board), print) as place, place.worker() as ask:
            short, medium, long, again = ask("count_file", file=str(tmp_path / "model.tflite"), rows=rows)[
                "instructions"
            ]
        assert again == pytest.approx(short, rel=0.02)
        assert long - medium == pytest.approx(medium - short, rel=0.05)
        per_step[board] = (long - short) / 32
    products = 4 * 128 * 128
    assert products / 16 < per_step["pi5"] < 0.8 * per_step["pi4"] < products, (
        "only the Pi 5 has a dot product"
    )


def test_a_latency_limit_refuses_estimates(shipped):
    with pytest.raises(EdgeclfError, match=r"--max-latency needs measured times.*--host"):
        bench(replace(shipped, device=["pi"], max_latency=5))


def test_without_qemu_it_says_what_to_install(shipped, monkeypatch):
    monkeypatch.setattr(arm_system.shutil, "which", lambda program: program != "qemu-aarch64")
    with pytest.raises(EdgeclfError, match=r"(?s)apt install qemu-user.*--host"):
        bench(replace(shipped, device=["pi5"]))


def test_c_is_cross_compiled_for_the_emulated_board(emulator, shipped_c, monkeypatch):
    monkeypatch.setattr(measure, "_EMULATED", replace(measure._EMULATED, seconds_for_rounds=0))
    shutil.rmtree(shipped_c.bundles[0] / "baseline")
    in_tflite, in_c = bench(replace(shipped_c, device=["pi5"], limit=8)).bundles[0].variants
    assert (in_c.name, in_c.confusion) == ("c int8", in_tflite.confusion)
    assert 1000 < in_c.emulation.text_in_instructions < in_tflite.emulation.text_in_instructions
