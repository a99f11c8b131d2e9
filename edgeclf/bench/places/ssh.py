"""Connects to the agent on a board through the system's OpenSSH, with the user's keys and settings."""

import json
import queue
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from edgeclf.bench import agent
from edgeclf.bench.places import Call, Unreachable
from edgeclf.bench.places.wheels import last_line
from edgeclf.runtime import cache
from edgeclf.support import safe_writes

# ssh refuses a command if the user's config has a RemoteCommand, such as one that starts tmux.
_OPTIONS = ("RemoteCommand=none", "ConnectTimeout=20", "ServerAliveInterval=10", "ServerAliveCountMax=6")


class _Connection:
    def __init__(self, host: str, process: "subprocess.Popen[bytes]", log: IO[bytes], timeout: float) -> None:
        self._host, self._process, self._log, self._timeout = host, process, log, timeout
        self._sending: queue.Queue[bytes | None] = queue.Queue()
        self._received: queue.Queue[bytes] = queue.Queue()
        self._failure: Unreachable | None = None
        # Both run on threads, because writing to a board that hangs blocks just as reading does.
        for job in (self._write, self._read):
            threading.Thread(target=job, daemon=True).start()

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (content := self._sending.get()) is not None:
                pipe.write(content)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            self._received.put(line)
        self._received.put(b"")

    def _line(self, error_prefix: str) -> bytes:
        """Return the next line from the board. Raise Unreachable on a timeout or a closed connection."""
        try:
            line = b"" if self._failure else self._received.get(timeout=self._timeout)
        except queue.Empty:
            line, message = b"", f"{self._host} gave no answer in {self._timeout:g} s."
            self._failure = Unreachable(f"{message} If it is only slow, raise --timeout.")
        if line.endswith(b"\n"):
            return line
        if self._failure is None:
            status = self._process.wait()
            self._log.seek(0)
            cause = last_line(self._log.read().decode(errors="replace")) or f"ssh ended with status {status}"
            self._failure = Unreachable(f"{error_prefix} {self._host}: {cause}")
        raise self._failure

    def start_agent(self, program: bytes) -> None:
        """Send the agent's source code, and wait for its greeting."""
        self._sending.put(program)
        while self._line("Cannot reach").strip() != agent.GREETING.encode():
            pass  # skip whatever the board's login scripts print

    def call(self, method: str, **arguments: Any) -> Any:
        self._sending.put(json.dumps([method, arguments]).encode() + b"\n")
        answer = json.loads(self._line("Lost the connection to"))
        if "error" in answer:
            raise Unreachable(f"On {self._host}: {answer['error']}")
        return answer["result"]

    def close(self) -> None:
        self._sending.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        self._process.kill()
        self._process.wait()


def agent_program() -> bytes:
    """Return the agent and the modules that it imports, as a single program for a bare Python."""
    lines = ["import sys, types"]
    for each in (cache, safe_writes):
        lines += [
            f"module = sys.modules[{each.__name__!r}] = types.ModuleType({each.__name__!r})",
            f"exec({Path(str(each.__file__)).read_text('utf-8')!r}, vars(module))",
        ]
    lines.append(f"exec({Path(agent.__file__).read_text('utf-8')!r}, {{'__name__': '__main__'}})")
    return "\n".join(lines).encode()


@contextmanager
def connect(host: str, timeout: float, may_prompt: bool) -> Iterator[Call]:
    """Start the agent on `host`, and yield a function that calls its methods."""
    if not shutil.which("ssh"):
        raise Unreachable("--host needs OpenSSH's ssh command. On Debian, run: apt install openssh-client")
    program = agent_program()
    options = [f"-o{option}" for option in (*_OPTIONS, *(() if may_prompt else ("BatchMode=yes",)))]
    # This is the only text that the board's shell sees, so nothing else needs quoting.
    start = f"python3 -I -c 'import sys; exec(sys.stdin.buffer.read({len(program)}))'"
    with tempfile.TemporaryFile() as log:
        command = ["ssh", "-T", *options, "--", host, start]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        connection = _Connection(host, process, log, timeout)
        try:
            connection.start_agent(program)
            yield connection.call
        finally:
            connection.close()
