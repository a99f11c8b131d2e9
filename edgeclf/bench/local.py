"""Workers on this machine."""

import json
import platform
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edgeclf.processes import module_command
from edgeclf.runtime.errors import EdgeclfError

Ask = Callable[..., dict[str, Any]]  # a Worker method's name and its keyword arguments, to its answer


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"^(?:model name|Model)\s*: (.+)", info.read_text(), re.M) if info.exists() else None
    return f"{found[1] if found else platform.processor()}, {platform.system()} {platform.machine()}"


@contextmanager
def local_worker() -> Iterator[Ask]:
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            module_command("edgeclf.bench.worker"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        )

        def ask(method: str, **arguments: Any) -> dict[str, Any]:
            assert child.stdin and child.stdout
            with suppress(BrokenPipeError):
                child.stdin.write(json.dumps([method, arguments]).encode() + b"\n")
                child.stdin.flush()
            if not (line := child.stdout.readline()):
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise EdgeclfError(f"The measuring process ended with status {child.wait()}: {last_words}")
            answer: dict[str, Any] = json.loads(line)
            if "error" in answer:
                raise EdgeclfError(answer["error"])
            return answer

        try:
            yield ask
        finally:
            child.kill()
            child.communicate()
