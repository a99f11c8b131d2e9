import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers.environment import ROOT

pytestmark = pytest.mark.slow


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
