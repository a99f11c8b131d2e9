"""Runs workers on a board over ssh. The user's texts pass through pipes, and never reach its disk."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import edgeclf
from edgeclf.bench.places import WORKER, Call, Place, Unreachable
from edgeclf.bench.places.ssh import connect
from edgeclf.bench.places.wheels import fetch_wheels
from edgeclf.runtime.bundle import MANIFEST, VOCABULARY, Bundle
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.manifest import checksum
from edgeclf.support.processes import module_command
from edgeclf.support.profiles import Profile
from edgeclf.support.progress import Progress, prefixed

_OLDEST_PYTHON, _NEWEST_32_BIT_PYTHON = [3, 11], [3, 11]


def unsupported_reason(facts: Mapping[str, Any]) -> str | None:
    """Return why no runtime can be installed on the machine and how to fix that, or None if one can.

    The message continues a sentence that starts with the host's name.
    """
    python, architecture = facts["python"], facts["architecture"]
    has = f"has {architecture} and Python {python[0]}.{python[1]}"
    reinstall = "Install the 64-bit Raspberry Pi OS, Bookworm or later"
    if architecture not in ("aarch64", "x86_64", "armv7l") or not facts["glibc"]:
        return f"{has}. The runtimes need Linux with glibc on ARMv7 or later, such as a Pi 2 or Zero 2 W."
    if python < _OLDEST_PYTHON:
        return f"{has}, but edgeclf needs Python 3.11 or later. {reinstall}."
    if architecture == "armv7l" and python > _NEWEST_32_BIT_PYTHON:
        return f"{has}, but the 32-bit runtime needs 3.11 or older. {reinstall}, or the 32-bit Bookworm."
    if architecture == "armv7l" and not facts["has_numpy"]:
        return f"{has}, for which pip has no NumPy. Run on the board: sudo apt install python3-numpy"
    return None


def _send(agent: Call, folder: str, files: Mapping[str, bytes], what: str, progress: Progress) -> None:
    """Upload files to `folder` in the board's cache, except those that are already there unchanged."""
    files = {f"{folder}/{name}": content for name, content in files.items()}
    stale = agent("stale", checksums={name: checksum(content) for name, content in files.items()})
    if stale:
        progress(f"Sending {len(stale)} of the {len(files)} files of {what}")
    for name in stale:
        agent("put", name=name, content=base64.b64encode(files[name]).decode())


def _ensure_environment(agent: Call, facts: Mapping[str, Any], progress: Progress) -> str:
    """Create a virtual environment with the runtimes on the board if needed, and return its Python."""
    name = f"venv-{facts['architecture']}-python{facts['python'][0]}.{facts['python'][1]}"
    if not agent("has_environment", name=name):
        progress("Fetching the runtimes")
        found = fetch_wheels(facts["architecture"], facts["python"], facts["glibc"])
        _send(agent, "incoming", {each.name: each.read_bytes() for each in found}, "the runtimes", progress)
        wheels = [f"incoming/{each.name}" for each in found]
        needs_system_numpy = facts["architecture"] == "armv7l"
        agent("make_environment", name=name, wheels=wheels, system_packages=needs_system_numpy)
    return f"{facts['cache']}/{name}/bin/python"


@contextmanager
def remote_place(
    host: str, expected: list[Profile], timeout: float, may_prompt: bool, report: Progress
) -> Iterator[Place]:
    """Connect to a board, install edgeclf and the runtimes in its cache, and yield it as a place."""
    progress = prefixed(report, host)
    progress("Connecting")
    with connect(host, timeout, may_prompt) as agent:
        facts = agent("facts")
        problem, can_run_c = (
            unsupported_reason(facts),
            facts["has_numpy"] and facts["python"] >= _OLDEST_PYTHON,
        )
        if problem and not can_run_c:
            raise Unreachable(f"{host} {problem}")
        package = Path(edgeclf.__file__).parent
        code = {file.relative_to(package).as_posix(): file.read_bytes() for file in package.rglob("*.py")}
        _send(agent, "code/edgeclf", code, "edgeclf", progress)
        python = "python3" if problem else _ensure_environment(agent, facts, progress)

        def stage(bundle: Bundle) -> str:
            if problem and C_FORMAT not in bundle.formats:
                raise Unreachable(f"{host} {problem} Or export with --format c, which needs no runtime.")
            folder = f"bundles/{checksum(bytes(bundle.folder.resolve()))[:16]}"
            # Send only known names. A path from the manifest could point outside the bundle.
            names = [VOCABULARY, *bundle.model_parts()]
            files = {name: bundle.read(name) for name in names if bundle.path(name).exists()}
            files[MANIFEST] = bundle.path(MANIFEST).read_bytes()
            _send(agent, folder, files, str(bundle.folder), progress)
            return f"{facts['cache']}/{folder}"

        notes, as_expected = [], any(each.describes(facts["model"]) for each in expected)
        if not as_expected and not facts["model"].startswith("Raspberry Pi"):
            notes.append(f"{host} is not a Raspberry Pi. The results are for its {facts['model']}.")
        elif not as_expected and expected:
            notes.append(f"{host} is a {facts['model']}, not a {expected[0].title}.")
        command = module_command(WORKER, [python, "-I"], [f"{facts['cache']}/code"])
        yield Place(host, "remote", agent, facts, command, stage=stage, notes=tuple(notes))
