import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import BenchOptions, agent, bench
from edgeclf.bench.readiness import list_devices
from edgeclf.profiles import find_profile, profile_files
from edgeclf.writers.targets import has_dot_product
from tests import models
from tests.cli.test_cli import edgeclf

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", ["pi-zero2"]),
        ("Raspberry Pi 3 Model B Plus Rev 1.3", ["pi3"]),
        ("Raspberry Pi Compute Module 4 Rev 1.1", ["pi4"]),
        ("Raspberry Pi 500 Rev 1.0", ["pi5"]),
        ("Raspberry Pi Zero W Rev 1.1", []),
    ],
)
def test_a_board_is_known_by_its_name(model, expected):
    assert [name for name in profile_files() if find_profile(name).describes(model)] == expected


def test_the_users_own_profiles(tmp_path, monkeypatch, topics):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    folder = tmp_path / "edgeclf" / "devices"
    folder.mkdir(parents=True)
    (folder / "mine.toml").write_text(profile_files()["pi5"].read_text().replace("2.4", "2.0"))
    (folder / "broken.toml").write_text("title = 'x'")
    assert find_profile("mine") == find_profile(str(folder / "mine.toml"))
    assert find_profile("mine").estimated_us(6e6) == (1000, 3000)
    assert [has_dot_product(each) for each in ("any", "mine", "pi5", "pi", "pi3")] == [True] * 3 + [False] * 2
    assert "lacks instructions-per-cycle" in next(
        each.advice for each in list_devices() if each.name == "broken"
    )
    assert "mine" in edgeclf("devices").stdout
    with pytest.raises(EdgeclfError, match=r"any, cpu, pi, .*mine.*not 'pi6'"):
        replace(topics, device="pi6")


def test_on_a_pi_it_measures_the_board_itself(topics, monkeypatch):
    files = {
        "/proc/device-tree/model": "Raspberry Pi 5 Model B Rev 1.0",
        "/sys/class/thermal/thermal_zone0/temp": "61350",
        "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand",
        "/sys/devices/platform/soc/soc:firmware/get_throttled": "50000",
    }
    monkeypatch.setattr(agent, "_read", lambda path: files.get(path, ""))
    (report,) = bench(BenchOptions(bundles=[topics.out], device=["pi"], max_latency=1e4)).bundles
    assert (report.device, report.method, report.throttled) == ("pi", "measured", False)
    assert report.machine.startswith("Raspberry Pi 5")
    assert (report.before.governor, report.after.temperature_c) == ("ondemand", 61.35)


def test_one_device_extra_is_enough_for_bench(topics, old_python, tmp_path):
    data = models.write_csv(tmp_path / "data.csv", models.topic_texts(30))
    shown = edgeclf("bench", topics.out, "--data", data, python=old_python).stdout
    assert "Skipped onnx int8: No runtime" in shown
    assert "reference" in next(line for line in shown.splitlines() if line.startswith("cpu: tflite float32"))


def test_the_wheel_holds_every_file_and_the_profiles(tmp_path):
    for name in ("edgeclf", "devices"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {file.relative_to(tmp_path).as_posix() for file in tmp_path.glob("edgeclf/**/*.*")}
    expected |= {f"edgeclf/devices/{file.name}" for file in tmp_path.glob("devices/*.toml")}
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "."], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
