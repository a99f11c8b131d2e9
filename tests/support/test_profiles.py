from dataclasses import replace

import pytest

from edgeclf import EdgeclfError
from edgeclf.bench.readiness import list_devices
from edgeclf.support.profiles import find_profile, find_target, profile_files
from tests.helpers.commands import edgeclf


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
    assert [find_target(each).has_dot_product for each in ("any", "mine", "pi5", "pi", "pi3")] == [
        True
    ] * 3 + [False] * 2
    assert "lacks instructions-per-cycle" in next(
        each.advice for each in list_devices() if each.name == "broken"
    )
    assert "mine" in edgeclf("devices").stdout
    with pytest.raises(EdgeclfError, match=r"any, cpu, pi, .*mine.*not 'pi6'"):
        replace(topics, device="pi6")
