"""A board behind ssh. The user's texts only pass through pipes, and never reach its disk."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import edgeclf
from edgeclf.bench.places import WORKER, Call, Place, Unreachable
from edgeclf.bench.places.ssh import connect
from edgeclf.bench.places.wheels import fetch_wheels
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import MANIFEST, VOCABULARY, Bundle, model_file
from edgeclf.runtime.manifest import checksum
from edgeclf.support.processes import module_command
from edgeclf.support.profiles import Profile
from edgeclf.support.progress import Progress, prefixed

_OLDEST_PYTHON, _NEWEST_32_BIT_PYTHON = [3, 10], [3, 11]


def obstacle(facts: Mapping[str, Any]) -> str | None:
    """Why no runtime can be installed on such a machine, and the way out."""
    python, architecture = facts["python"], facts["architecture"]
    has = f"has {architecture} and Python {python[0]}.{python[1]}"
    reinstall = "Install the 64-bit Raspberry Pi OS, Bookworm or later"
    if architecture not in ("aarch64", "x86_64", "armv7l") or not facts["glibc"]:
        return f"{has}. The runtimes need Linux with glibc on ARMv7 or later, so a Pi 2 or Zero 2 W at least."
    if python < _OLDEST_PYTHON:
        return f"{has}, and edgeclf needs 3.10. {reinstall}."
    if architecture == "armv7l" and python > _NEWEST_32_BIT_PYTHON:
        return f"{has}, but the only 32-bit runtime stops at 3.11. {reinstall}, or the 32-bit Bookworm."
    if architecture == "armv7l" and not facts["has_numpy"]:
        return f"{has}, for which pip has no NumPy. Run there: sudo apt install python3-numpy"
    return None


def _send(agent: Call, files: Mapping[str, bytes], what: str, progress: Progress) -> None:
    stale = agent("stale", checksums={name: checksum(content) for name, content in files.items()})
    if stale:
        progress(f"Sending {len(stale)} of the {len(files)} files of {what}")
    for name in stale:
        agent("put", name=name, content=base64.b64encode(files[name]).decode())


def _environment(agent: Call, facts: Mapping[str, Any], progress: Progress) -> str:
    """The Python of a private virtual environment with the runtimes."""
    name = f"venv-{facts['architecture']}-python{facts['python'][0]}.{facts['python'][1]}"
    if not agent("has_environment", name=name):
        progress("Fetching the runtimes")
        found = fetch_wheels(facts["architecture"], facts["python"], facts["glibc"])
        wheels = {f"incoming/{wheel.name}": wheel.read_bytes() for wheel in found}
        _send(agent, wheels, "the runtimes", progress)
        agent(
            "make_environment",
            name=name,
            wheels=list(wheels),
            system_packages=facts["architecture"] == "armv7l",
        )
    return f"{facts['cache']}/{name}/bin/python"


@contextmanager
def remote_place(
    host: str, expected: list[Profile], timeout: float, may_prompt: bool, report: Progress
) -> Iterator[Place]:
    progress = prefixed(report, host)
    progress("Connecting")
    with connect(host, timeout, may_prompt) as agent:
        facts = agent("facts")
        if problem := obstacle(facts):
            raise Unreachable(f"{host} {problem}")
        package = Path(edgeclf.__file__).parent
        code = {
            f"code/edgeclf/{file.relative_to(package).as_posix()}": file.read_bytes()
            for file in package.rglob("*.py")
        }
        _send(agent, code, "edgeclf", progress)
        python = _environment(agent, facts, progress)

        def stage(bundle: Bundle) -> str:
            folder = f"bundles/{checksum(bytes(bundle.folder.resolve()))[:16]}"
            # Not whatever the manifest lists: a path there could lead out of the folder.
            names = [
                VOCABULARY,
                *(model_file(format, baseline=each) for format in FORMATS for each in (False, True)),
            ]
            files = {name: bundle.read(name) for name in names if bundle.path(name).exists()}
            files[MANIFEST] = bundle.path(MANIFEST).read_bytes()
            _send(
                agent,
                {f"{folder}/{name}": content for name, content in files.items()},
                str(bundle.folder),
                progress,
            )
            return f"{facts['cache']}/{folder}"

        notes, as_expected = [], any(each.describes(facts["model"]) for each in expected)
        if not as_expected and not facts["model"].startswith("Raspberry Pi"):
            notes.append(f"{host} is not a Raspberry Pi. The figures are those of its {facts['model']}.")
        elif not as_expected and expected:
            notes.append(f"{host} is a {facts['model']}, not a {expected[0].title}.")
        command = module_command(WORKER, [python, "-I"], [f"{facts['cache']}/code"])
        yield Place(host, "remote", agent, facts, command, stage=stage, notes=tuple(notes))
