"""The Python example, started with the command lines of its systemd unit."""

import configparser
import json
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "devices/python"
UNIT = configparser.ConfigParser()
UNIT.read(SOURCE / "edgeclf.service")


def installed(root, bundle):
    """Put what the unit expects into its working folder, and return its command."""
    shutil.copy(SOURCE / "classify_service.py", root)
    shutil.copytree(bundle, f"{root}/bundle")
    Path(root, "venv").symlink_to(sys.prefix)
    return shlex.split(
        UNIT["Service"]["ExecStart"].replace(f"/run/{UNIT['Service']['RuntimeDirectory']}", str(root))
    )


def test_a_damaged_bundle_ends_the_main_process_with_the_status_that_prevents_a_restart(topics, tmp_path):
    start = installed(tmp_path, topics.out)
    (tmp_path / "bundle/selfcheck.json").write_text("[]")
    assert "ExecStartPre" not in UNIT["Service"]
    assert subprocess.run(start, cwd=tmp_path, timeout=60).returncode == int(
        UNIT["Service"]["RestartPreventExitStatus"]
    )


def test_the_units_command_starts_a_service_that_answers_each_line(topics):
    with tempfile.TemporaryDirectory() as root:  # a socket's path must be short
        start = installed(root, topics.out)
        with (
            subprocess.Popen(start, cwd=root, stdout=subprocess.PIPE) as service,
            socket.socket(socket.AF_UNIX) as client,
        ):
            try:
                assert any(line.startswith(b"Listening") for line in service.stdout)
                client.settimeout(60)
                client.connect(f"{root}/socket")
                client.sendall(b"w4 w7\n\xff\nw5\n")
                client.shutdown(socket.SHUT_WR)
                first, bad, last = map(json.loads, client.makefile("rb"))
            finally:
                service.terminate()
    assert (first["label"], list(bad), last["label"]) == ("football", ["error"], "music")
