"""Remote boards, simulated by a real sshd on loopback. Each host in the ssh config behaves differently."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import bench
from edgeclf.bench.places.remote import unsupported_reason
from edgeclf.runtime.manifest import checksum
from tests.helpers.commands import edgeclf
from tests.helpers.environment import lacking
from tests.helpers.texts import topic_texts

pytestmark = pytest.mark.slow

SSHD = "/usr/sbin/sshd"
CACHE = 'a board\'s "cache" $HOME'
# What each board's login does. vcgencmd is called while it is being measured.
BOARDS = {
    "good": "echo Welcome",
    "hot": "export VCGENCMD='echo throttled=0x50005'",
    "dropping": 'export VCGENCMD="if [ -e $BOARDS/once ]; then kill -9 $PPID; fi; touch $BOARDS/once"',
    "hanging": "exec cat > /dev/null",
    "full": 'export XDG_CACHE_HOME="$BOARDS/small"; mkdir -p "$XDG_CACHE_HOME"; '
    # A real disk of 64 KiB where the system allows one, else a limit on the size of files.
    """unshare -rm true && exec unshare -rm sh -c 'mount -t tmpfs -o size=64k none "$XDG_CACHE_HOME" """
    """&& eval "$SSH_ORIGINAL_COMMAND"'; ulimit -f 8""",
}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    if not (Path(SSHD).exists() and shutil.which("ssh")):
        lacking("OpenSSH's server")
    folder, port = tmp_path_factory.mktemp("boards"), free_port()
    for name in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    for name in ("board", "client"):
        (folder / name).mkdir()
    (folder / "board" / "python3").symlink_to(Path(sys.executable).resolve())
    script(folder / "board" / "vcgencmd", 'eval "$VCGENCMD"')
    cases = "".join(f"{name}) {login};;\n" for name, login in BOARDS.items())
    script(
        folder / "login",
        f"export BOARDS={folder} PATH={folder}/board:$PATH\n"
        f"export XDG_CACHE_HOME={shlex.quote(str(folder / CACHE))}\n"
        f'case $BOARD in\n{cases}esac\neval "$SSH_ORIGINAL_COMMAND"',
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\n"
        f"AuthorizedKeysFile {folder}/user_key.pub\n"
        f"StrictModes no\nPidFile none\nPasswordAuthentication no\n"
        f"AcceptEnv BOARD\nForceCommand exec {folder}/login\n"
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
    (folder / "ssh_config").write_text(
        "".join(f"Host {name}\nSetEnv BOARD={name}\n" for name in BOARDS)
        + f"Host off\nPort {free_port()}\nHost stranger\nUserKnownHostsFile /dev/null\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user_key\n"
        f"UserKnownHostsFile {folder}/known_hosts\nRemoteCommand exit 3\nRequestTTY force\n"
    )
    script(folder / "client" / "ssh", f'exec {shutil.which("ssh")} -F {folder}/ssh_config "$@"')
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    server = subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE)
    assert b"listening" in server.stderr.readline()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{folder}/client:{os.environ['PATH']}")
        yield folder
    server.kill()
    server.communicate()


def processes_with(text):
    return subprocess.run(["pgrep", "-f", text], capture_output=True, text=True).stdout.split()


def test_a_board_is_set_up_once_and_keeps_none_of_the_texts(boards, shipped):
    steps, options = [], replace(shipped, host=["good"], max_latency=1e4)
    result = bench(options, steps.append)
    (report,), (here,) = result.bundles, bench(shipped).bundles
    assert (report.device, report.method, report.throttled, result.failures) == (
        "good",
        "measured",
        None,  # this machine has no throttle flags
        [],
    )
    assert any("is not a Raspberry Pi" in note for note in report.notes)
    assert [each.scores.accuracy for each in report.variants] == [
        each.scores.accuracy for each in here.variants
    ]
    assert len(report.variants) == 4
    assert any("Sending" in step for step in steps)

    cache = boards / CACHE / "edgeclf"
    assert cache.stat().st_mode & 0o077 == 0
    kept = b"".join(
        file.read_bytes() for file in cache.rglob("*") if file.is_file() and "venv-" not in str(file)
    )
    assert not any(text.encode() in kept for text, _ in topic_texts(90, 1) if len(text) > 20)
    next(cache.glob("bundles/*/model.onnx")).write_bytes(b"damaged")
    steps.clear()
    bench(options, steps.append)
    assert [step.split(" of the")[0] for step in steps if "Sending" in step] == ["good: Sending 1"]


def test_a_manifest_cannot_send_other_files_to_the_board(boards, shipped):
    (bundle,) = shipped.bundles
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / "test.csv").write_bytes(shipped.data.read_bytes())
    manifest["checksums"]["test.csv"] = checksum(shipped.data.read_bytes())
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    bench(replace(shipped, host=["good"], limit=1))
    manifest["checksums"]["../test.csv"] = manifest["checksums"]["test.csv"]
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(EdgeclfError, match="invalid checksums"):
        bench(replace(shipped, host=["good"], limit=1))
    assert list((boards / CACHE).rglob("test.csv")) == []


def test_a_throttled_run_is_marked_and_judges_no_latency(boards, shipped):
    result = bench(replace(shipped, host=["hot"], max_latency=1e-6))
    (report,) = result.bundles
    assert (report.throttled, report.after.throttle_flags, result.misses) == (True, 0x50005, [])
    assert "throttled" in result.failures[0]
    assert "throttled" in bench(replace(shipped, host=["hot"], limit=1)).recommendations[0].reason


def test_hosts_that_fail_or_hang_do_not_lose_the_others_results(boards, shipped, tmp_path):
    # Set the board up first, which takes longer than the timeout below.
    bench(replace(shipped, host=["good"], limit=1))
    hosts = [f"--host={name}" for name in ("hanging", "dropping", "full", "off", "stranger", "good")]
    result = edgeclf(
        "bench",
        *shipped.bundles,
        "--data",
        shipped.data,
        *hosts,
        "--timeout=10",
        "--json",
        tmp_path / "out.json",
    )
    assert result.returncode == 2
    assert "On good, ship" in result.stdout
    assert '"device": "good"' in (tmp_path / "out.json").read_text()
    hanging, dropping, full, off, stranger = [
        line for line in result.stderr.splitlines() if not line.endswith("...")
    ]
    assert "hanging gave no answer in 10 s" in hanging
    assert dropping.startswith("Lost the connection to dropping")
    assert full.startswith(("On full: No space left on device", "On full: File too large"))
    assert off.startswith("Cannot reach off")
    assert "Host key verification failed" in stranger
    time.sleep(0.5)
    assert processes_with(f"{boards}.*edgeclf.bench.worker") == []


def test_an_unreachable_host_is_never_emulated_instead(boards, shipped):
    with pytest.raises(EdgeclfError, match=r"Cannot reach off.*refused"):
        bench(replace(shipped, device=["pi4"], host=["off"]))


def test_a_host_cannot_be_an_option_of_ssh(shipped):
    with pytest.raises(EdgeclfError, match="USER@HOST"):
        replace(shipped, host=["-oProxyCommand=true"])


@pytest.mark.parametrize(
    ("architecture", "python", "has_numpy", "remedy"),
    [
        ("aarch64", [3, 13], False, None),
        ("armv7l", [3, 11], True, None),
        ("armv7l", [3, 13], True, "64-bit Raspberry Pi OS"),
        ("armv7l", [3, 11], False, "python3-numpy"),
        ("aarch64", [3, 10], True, "Bookworm"),
        ("armv6l", [3, 11], True, "Zero 2 W"),
    ],
)
def test_a_board_without_a_runtime_is_told_how_to_get_one(architecture, python, has_numpy, remedy):
    found = unsupported_reason(
        {"architecture": architecture, "python": python, "has_numpy": has_numpy, "glibc": "2.36"}
    )
    assert remedy in found if remedy else found is None


def test_a_board_compiles_the_c_itself(boards, shipped_c):
    (report,) = bench(replace(shipped_c, host=["good"])).bundles
    assert [each.name for each in report.variants[2:]] == ["c float32", "c int8"]
    assert report.variants[2].scores.max_difference < 1e-4
    assert len(list((boards / CACHE / "edgeclf/c").glob("*.so"))) == 2
