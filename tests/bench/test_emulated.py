"""The real aarch64 runtimes under QEMU."""

import os
import shutil
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import bench, measure
from edgeclf.bench.page import render_page
from edgeclf.bench.places import arm_system, qemu
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.bench.readiness import list_devices
from edgeclf.bench.tables import summary_rows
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
    try:
        arm_system.require_emulator()
    except EdgeclfError as error:
        lacking(str(error))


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
            counts["text_in_instructions"] / np.array([1.8 * 1800, 0.6 * 1800])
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


def instructions(board, file):
    with emulated_place(board, print) as place, place.worker() as ask:
        return ask("count_file", file=str(file), rows=[[7] * 64] * 2)["instructions"][1]


def test_qemu_10_counts_like_the_systems_own_and_follows_the_profile(emulator, tmp_path, monkeypatch):
    if not (folder := Path(sys.prefix, "qemu-10/bin")).exists():
        pytest.skip("make test-environments installs QEMU 10, if micromamba is there")
    model = load_keras_model(models.classifier(models.layers.LSTM(64), length=64))
    (file := tmp_path / "model.tflite").write_bytes(load_format("tflite").write(Network(model.layers, 64)))
    # The same core, with the part number of a Cortex-A53. The runtimes then choose other kernels.
    boards = [find_profile("pi4"), replace(find_profile("pi4"), cpu_part=0xD03)]
    expected = [instructions(board, file) for board in boards]
    assert expected[0] != pytest.approx(expected[1], rel=0.02)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    assert Path(qemu.find_qemu().program).parent == folder
    assert [instructions(board, file) for board in boards] == pytest.approx(expected, rel=0.005)
    with pytest.raises(EdgeclfError, match="cortex-a76 has asimddp"):
        instructions(replace(boards[0], core="cortex-a76"), file)


def test_a_qemu_without_plugins_gives_scores_and_says_how_to_get_counts(
    emulator, shipped, tmp_path, monkeypatch
):
    real = qemu.find_qemu().program
    (tmp_path / "static-qemu").write_text(
        f'#!/bin/sh\ncase "$*" in -h) {real} -h | grep -v plugin;; '
        f'*" -plugin "*) exit 1;; *) exec {real} "$@";; esac'
    )
    (tmp_path / "static-qemu").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(qemu, "_NAMES", ["static-qemu"])
    result = bench(replace(shipped, device=["cpu", "pi"], limit=8))
    here, board = result.bundles
    assert [each.confusion for each in board.variants] == [each.confusion for each in here.variants]
    assert {each.emulation for each in board.variants} == {None}
    assert {row["method"] for row in summary_rows([board])} == {"emulated"}
    assert "speed was not measured" in result.recommendations[1].reason
    assert "qemu-execve-aarch64" in render_page(result)
    pi4 = next(each for each in list_devices() if each.name == "pi4")
    assert (pi4.state, pi4.advice) == ("ready, emulated, scores only", board.notes[0])


def test_the_arm64_packages_of_ubuntu_come_from_the_ports_of_its_own_mirrors():
    uris = """
        'http://de.archive.ubuntu.example/ubuntu/dists/noble/InRelease' a 0
        'http://security.ubuntu.example/ubuntu/dists/noble/InRelease' b 0
        'https://mirror.example/ubuntu/dists/noble-updates/InRelease' c 0
        'https://other.example/linux/ubuntu/dists/noble/InRelease' d 0
        'http://debian.example/debian/dists/trixie/InRelease' e 0
    """
    assert [line.split()[2:4] for line in arm_system.ports_sources(uris)] == [
        ["http://ports.ubuntu.example/ubuntu-ports", "noble"],
        ["https://mirror.example/ubuntu-ports", "noble-updates"],
    ]


def test_apt_asks_for_the_ports_if_the_mirror_has_no_arm64_packages(tmp_path, monkeypatch):
    if not shutil.which("apt-get"):
        lacking("apt")
    asked = []

    class EmptyMirror(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), EmptyMirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "own.list").write_text(f"deb http://127.0.0.1:{server.server_port}/ubuntu noble main\n")
        (tmp_path / "apt.conf").write_text(
            f'Dir::Etc::SourceList "{tmp_path}/own.list"; Dir::Etc::SourceParts "{tmp_path}/none";'
            'Acquire::http::Proxy::127.0.0.1 "DIRECT";'
        )
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        monkeypatch.setattr(arm_system, "_UBUNTU_KEYS", tmp_path / "own.list")
        with pytest.raises(EdgeclfError, match="a mirror that has arm64 packages"):
            arm_system._download_packages(tmp_path / "downloads", print)
        server.shutdown()
    assert "/ubuntu-ports/dists/noble/InRelease" in asked


def test_a_latency_limit_refuses_estimates(shipped):
    with pytest.raises(EdgeclfError, match=r"--max-latency needs measured times.*--host"):
        bench(replace(shipped, device=["pi"], max_latency=5))


def test_without_qemu_it_says_what_to_install(shipped, monkeypatch):
    monkeypatch.setattr(qemu, "_NAMES", ["no-such-qemu"])
    with pytest.raises(EdgeclfError, match=r"(?s)apt install qemu-user.*--host"):
        bench(replace(shipped, device=["pi5"]))


def test_c_is_cross_compiled_for_the_emulated_board(emulator, shipped_c, monkeypatch):
    monkeypatch.setattr(measure, "_EMULATED", replace(measure._EMULATED, seconds_for_rounds=0))
    shutil.rmtree(shipped_c.bundles[0] / "baseline")
    in_tflite, in_c = bench(replace(shipped_c, device=["pi5"], limit=8)).bundles[0].variants
    assert (in_c.name, in_c.confusion) == ("c int8", in_tflite.confusion)
    assert 1000 < in_c.emulation.text_in_instructions < in_tflite.emulation.text_in_instructions
