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


def test_the_units_commands_start_a_service_that_answers_each_line(topics):
    unit = configparser.ConfigParser()
    unit.read(SOURCE / "edgeclf.service")
    with tempfile.TemporaryDirectory() as root:  # a socket's path must be short
        shutil.copy(SOURCE / "classify_service.py", root)
        shutil.copytree(topics.out, f"{root}/bundle")
        check, start = (
            shlex.split(
                unit["Service"][key]
                .replace("/opt/edgeclf/venv", shlex.quote(sys.prefix))
                .replace("/opt/edgeclf", root)
                .replace(f"/run/{unit['Service']['RuntimeDirectory']}", root)
            )
            for key in ("ExecStartPre", "ExecStart")
        )
        subprocess.run(check, check=True)
        with (
            subprocess.Popen(start, stdout=subprocess.PIPE) as service,
            socket.socket(socket.AF_UNIX) as client,
        ):
            try:
                assert service.stdout.readline().startswith(b"Listening")
                client.settimeout(60)
                client.connect(start[-1])
                client.sendall(b"w4 w7\n\xff\nw5\n")
                client.shutdown(socket.SHUT_WR)
                first, bad, last = map(json.loads, client.makefile("rb"))
            finally:
                service.terminate()
    assert (first["label"], list(bad), last["label"]) == ("football", ["error"], "music")
