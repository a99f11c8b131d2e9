"""The wheel and a git URL, in clean environments and away from the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.environment import RELEASED, ROOT

UV = (sys.executable, "-m", "uv")
HEAVY = {"tensorflow", "keras", "tf-keras", "pandas", "matplotlib", "pyarrow", "h5py", "onnx"}
# Raspberry Pi OS Bookworm has Python 3.11 and glibc 2.36, and Trixie has 3.13 and 2.41.
BOARDS = [
    *[(extra, "aarch64", *system) for extra in ("litert", "onnx") for system in (("3.11", 36), ("3.13", 41))],
    ("tflite-runtime", "aarch64", "3.11", 36),
]


def run(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that nothing that git ignores can get into a package."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (
        "init",
        "add .",
        "-c user.name=test -c user.email=test@localhost commit --no-gpg-sign -m test",
    ):
        run("git", *command.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, repository)
    return next(folder.glob("*.whl"))


def environment(folder, requirement, python=sys.executable):
    run(python, "-m", "venv", folder)
    # uv installs the large dependencies much faster, and pip then has to accept them.
    run(*UV, "pip", "install", "--python", folder, requirement)
    run(*UV, "pip", "uninstall", "--python", folder, "edgeclf")
    run(folder / "bin/pip", "install", "--no-compile", requirement)
    return folder / "bin"


def installed_files(programs):
    """Return the path and checksum of each of the package's files, as pip recorded them."""
    (record,) = programs.parent.glob("lib/*/site-packages/edgeclf-*.dist-info/RECORD")
    files = {line for line in record.read_text().splitlines() if line.startswith("edgeclf/")}
    assert len(files) > 100
    return files


def test_the_wheel_and_a_git_url_train_export_predict_and_benchmark(wheel, repository, topics, tmp_path):
    programs = environment(tmp_path / "venv", f"{wheel}[export]")
    edgeclf, folder, from_wheel = programs / "edgeclf", tmp_path / "trained", installed_files(programs)
    run(programs / "pip", "uninstall", "--yes", "edgeclf")
    run(programs / "pip", "install", "--no-compile", f"edgeclf[export] @ git+file://localhost{repository}")
    assert installed_files(programs) == from_wheel  # so one run of the commands covers both
    run(edgeclf, "train", "--data", topics.data, "--out", folder, cwd=tmp_path)
    run(edgeclf, "export", "--quantize", "int8", cwd=folder)
    assert run(edgeclf, "predict", "bundle", "w4 w7 w10", cwd=folder).startswith("football")
    assert "On cpu, ship" in run(edgeclf, "bench", "--html", "bench.html", cwd=folder)
    assert "pi-zero2" in run(edgeclf, "devices", cwd=folder)


def device_environment(folder, requirement, version):
    """Return the programs of an environment with that Python. uv installs many times faster than pip."""
    found = [shutil.which(f"python{version}"), *Path.home().glob(f".pyenv/versions/{version}.*/bin/python")]
    working = [
        each for each in found if each and not subprocess.run([each, "-V"], capture_output=True).returncode
    ]
    if not working:
        pytest.skip(f"Not installed: Python {version}")
    run(*UV, "venv", "--python", working[0], folder)
    run(*UV, "pip", "install", "--python", folder, requirement)
    return folder / "bin"


def test_the_newest_python_runs_a_bundle_as_c(wheel, topics_in_c, tmp_path):
    edgeclf, bundle = device_environment(tmp_path / "venv", wheel, "3.15") / "edgeclf", topics_in_c.out
    assert run(edgeclf, "predict", bundle, "--backend", "c", "w4 w7", cwd=tmp_path).startswith("football")
    assert "model.c" in run(edgeclf, "bench", bundle, "--limit", 5, cwd=tmp_path)


@pytest.mark.parametrize("extra", ["litert", "onnx"])
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_a_device_extra_is_light_and_runs_a_bundle(wheel, tmp_path, version, extra):
    programs = device_environment(tmp_path / "venv", f"{wheel}[{extra}]", version)
    installed = json.loads(run(*UV, "pip", "list", "--python", programs / "python", "--format=json"))
    assert not HEAVY & {each["name"].lower() for each in installed}
    assert "passed" in run(programs / "edgeclf", "verify", RELEASED[0], cwd=tmp_path)
    assert run(programs / "edgeclf", "predict", RELEASED[1], "w4 w7", cwd=tmp_path).startswith("football")
    assert "On cpu, ship" in run(programs / "edgeclf", "bench", RELEASED[1], "--limit", 5, cwd=tmp_path)


def download(folder, architecture, python, glibc, *requirements):
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    target = [f"--python-version={python}", *(f"--platform={tag}_{architecture}" for tag in tags)]
    run(
        sys.executable,
        "-m",
        "pip",
        "download",
        "--only-binary=:all:",
        "--dest",
        folder,
        *target,
        *requirements,
    )
    return [each.name for each in folder.glob(f"*{architecture}*.whl")]


@pytest.mark.parametrize(("extra", "architecture", "python", "glibc"), BOARDS)
def test_the_wheels_for_a_64_bit_board_resolve(wheel, tmp_path, extra, architecture, python, glibc):
    assert f'".[{extra}]"' in (ROOT / "docs/runtime.md").read_text()
    names = download(tmp_path, architecture, python, glibc, f"{wheel}[{extra}]")
    assert any(re.search("litert|onnxruntime|tflite", name) for name in names)


def test_the_wheels_for_a_32_bit_board_resolve_but_for_the_systems_numpy(wheel, tmp_path):
    assert download(tmp_path, "armv7l", "3.11", 36, "--no-deps", wheel, "tflite-runtime==2.14.0")
    download(tmp_path, "armv7l", "3.11", 36, "click")
    assert list(tmp_path.glob("click-*.whl"))
