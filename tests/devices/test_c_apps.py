"""The examples that embed the generated C: on the command line, on a Cortex-M4, and in a web page."""

import re
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from edgeclf import Classifier
from tests.helpers.c_builds import DEVICES, require_programs, succeed
from tests.helpers.environment import lacking
from tests.helpers.texts import topic_texts

pytestmark = pytest.mark.slow


def test_the_command_line_app_builds_with_cmake_and_answers_each_line(topics_in_c, tmp_path):
    require_programs("cmake")
    succeed(["cmake", "-S", DEVICES / "c", "-B", tmp_path, f"-DMODEL_DIR={topics_in_c.out / 'c'}"])
    succeed(["cmake", "--build", tmp_path])
    texts = ["", "w5\0 w8", "w4 " * 9000, *(text for text, _ in topic_texts(50, 1))]
    lines = succeed([tmp_path / "classify"], input="\r\n".join(texts).encode()).decode().splitlines()
    for line, result in zip(lines, Classifier.load(topics_in_c.out, "c").predict_batch(texts), strict=True):
        label, score, *unknown = line.split("\t")
        assert (label, bool(unknown)) == (result.label, result.no_known_words)
        assert float(score) == pytest.approx(result.score, abs=1e-3)


def test_the_cortex_m4_passes_the_self_check_and_classifies(topics_in_c, tmp_path):
    require_programs("clang", "ld.lld", "qemu-system-arm")
    if not Path("/usr/lib/arm-none-eabi").exists():
        lacking("newlib")
    settings = [f"MODEL={topics_in_c.out / 'c'}", f"OUT={tmp_path}", """CFLAGS=-DTEXT='"W5, w8!"'"""]
    command = ["make", "--silent", "-f", DEVICES / "cortex-m4/Makefile", "run", *settings]
    output = succeed(["sh", "-c", '"$@" 2>&1', "sh", *command], timeout=120)  # QEMU prints to stderr
    assert output.decode().splitlines()[-2:] == ["self-check: passed", "music"]


def test_the_web_page_classifies_in_chromium(topics_in_c, tmp_path):
    require_programs("chromium")
    site = tmp_path / "site"
    settings = [f"MODEL={topics_in_c.out / 'c'}", f"OUT={site}", f"PYTHON={sys.executable}"]
    succeed(["make", "-f", DEVICES / "web/Makefile", *settings])
    text = "W4 é w7 w3"
    page = site / "index.html"
    page.write_text(page.read_text("utf-8").replace("A fine film.", text), "utf-8")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        flags = [
            "--headless",
            "--no-sandbox",
            "--virtual-time-budget=20000",
            f"--user-data-dir={tmp_path}/user",
        ]
        # Chromium must reach nothing but this server.
        flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        dom = succeed(
            ["chromium", *flags, "--dump-dom", f"http://127.0.0.1:{server.server_port}/"], timeout=120
        )
        server.shutdown()
    expected = Classifier.load(topics_in_c.out, "c").predict(text)
    answer = re.search(r'<output id="answer">(.*)</output>', dom.decode())[1]
    assert answer.startswith(f"{expected.label} (")
    assert float(answer[-7:-1]) == pytest.approx(expected.score, abs=1e-3)
