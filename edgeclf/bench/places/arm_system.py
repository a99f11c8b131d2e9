"""Sets up the emulator's files in the user's cache: Python and the runtimes for arm64."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from edgeclf.bench.agent import unpack_wheel
from edgeclf.bench.places.qemu import Qemu, find_qemu, run
from edgeclf.bench.places.wheels import fetch_wheels, last_line
from edgeclf.runtime.cache import cache_folder
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Detail, Progress
from edgeclf.support.safe_writes import new_folder

_PACKAGES = ("python3-minimal", "libpython3-stdlib", "libstdc++6")
_UBUNTU_KEYS = Path("/usr/share/keyrings/ubuntu-archive-keyring.gpg")
_STEPS = 4
_OTHER_WAY = "Or measure a real board with --host USER@BOARD."


def system_folder() -> Path:
    return cache_folder() / "arm64"


def require_emulator() -> Qemu:
    """Return the QEMU to use, or raise an error that says what this machine lacks to emulate a board."""
    if sys.platform != "linux":
        raise EdgeclfError("Emulating a board needs Linux. Measure a real one with --host USER@BOARD.")
    if not system_folder().is_dir() and not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise EdgeclfError(
            f"Emulating a board needs a system with apt, to fetch its arm64 packages. {_OTHER_WAY}"
        )
    if not (qemu := find_qemu()):
        raise EdgeclfError(f"To emulate a board, run: sudo apt install qemu-user gcc\n{_OTHER_WAY}")
    return qemu


def ports_sources(uris: str) -> list[str]:
    """Return apt sources with Ubuntu's arm64 packages, which its archive and mirrors keep apart as ports.

    `uris` is what `apt-get --print-uris update` prints for the machine's own sources.
    """
    sources = []
    for scheme, host, suite in re.findall(r"'(\w+)://([^/']+)/ubuntu/dists/([^/']+)/InRelease'", uris):
        host = re.sub(r"^(.+\.)?(archive|security)\.(?=ubuntu\.)", "ports.", host)
        sources.append(f"deb [signed-by={_UBUNTU_KEYS}] {scheme}://{host}/ubuntu-ports {suite} main\n")
    return list(dict.fromkeys(sources))


def _download_packages(folder: Path, progress: Progress) -> list[Path]:
    """Download the arm64 packages into `folder`, and return their files.

    apt uses this machine's sources and signing keys, but keeps its state in `folder`, so it needs no root.
    """
    for name in ("lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    # Disable the system's apt hooks, which would clean up the system's own folders.
    config = folder / "apt.conf"
    config.write_text("#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "Debug::NoLocking": "true",
    }
    attempts = [
        apt := ["apt-get", "-qq", "-c", str(config), *(f"-o{key}={value}" for key, value in settings.items())]
    ]
    if _UBUNTU_KEYS.exists() and (
        ports := ports_sources(run(*apt, "--quiet=0", "--print-uris", "update").stdout)
    ):
        (folder / "ports.list").write_text("".join(ports))
        own = [f"-oDir::Etc::SourceList={folder}/ports.list", f"-oDir::Etc::SourceParts={folder}/archives"]
        attempts.append([*apt, *own])
    progress(Detail("Downloading package lists", 0 / _STEPS))
    for apt in attempts:
        run(*apt, "update")  # it does no harm if a source without arm64 packages fails
        progress(Detail("Downloading Python for arm64", 1 / _STEPS))
        result = run(*apt, "install", "--download-only", "--no-install-recommends", *_PACKAGES)
        if not result.returncode:
            return sorted(folder.glob("archives/*.deb"))
    raise EdgeclfError(
        f"apt cannot fetch Python for arm64: {last_line(result.stderr)}\n"
        f"It needs the network, and a mirror that has arm64 packages. {_OTHER_WAY}"
    )


def guest_python(system: Path) -> Path:
    """Return the arm64 Python interpreter that QEMU runs."""
    return (system / "usr/bin/python3").resolve()


def install(progress: Progress) -> Path:
    """Return the folder with the arm64 system, and download it on first use."""
    folder = system_folder()
    if folder.is_dir():
        return folder
    progress("Setting up the emulator, which is needed only once")
    with new_folder(folder) as new, tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        packages = _download_packages(Path(downloads), progress)
        for package in packages:
            if (result := run("dpkg-deb", "--extract", package, new)).returncode:
                raise EdgeclfError(f"Cannot unpack {package.name}: {last_line(result.stderr)}")
        if not (new / "lib").exists():
            (new / "lib").symlink_to("usr/lib")
        progress(Detail("Downloading LiteRT and onnxruntime", 2 / _STEPS))
        python = list(map(int, re.findall(r"\d+", guest_python(new).name)))
        glibc = next(found[1] for each in packages if (found := re.match(r"libc6_(\d+\.\d+)", each.name)))
        wheels = fetch_wheels("aarch64", python, glibc)
        progress(Detail("Unpacking", 3 / _STEPS))
        for wheel in wheels:
            unpack_wheel(wheel, new / "site")
    return folder
