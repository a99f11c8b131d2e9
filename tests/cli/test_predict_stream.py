"""`predict --input`, as another program uses it."""

import json
import subprocess
import sys

from edgeclf.cli import lines
from tests.helpers.commands import assert_refused, edgeclf


def test_each_line_is_answered_before_the_next_and_a_bad_one_ends_nothing(topics):
    command = [sys.executable, "-m", "edgeclf", "predict", topics.out, "--input", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def ask(line):
            child.stdin.write(line)
            child.stdin.flush()
            return json.loads(child.stdout.readline())

        assert ask(b"w4 w7\r\n")["label"] == "football"
        assert "Line 2 is not UTF-8" in ask(b"caf\xe9\n")["error"]
        assert ask(b"one\rtext\0\n")["no_known_words"]
        assert ask(b"w5 " * 100_000 + b"\n")["truncated"]
    assert child.returncode == 0


def test_a_file_with_a_bad_line_is_answered_whole_and_then_named(topics, tmp_path):
    (file := tmp_path / "texts.txt").write_bytes(b"w4\ncaf\xe9\nw5\n")
    result = edgeclf("predict", topics.out, "--input", file, "--threads", 2)
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["football", "", "music"]
    assert_refused(result, "--encoding")


def test_utf_16_is_not_taken_for_utf_8(topics, tmp_path):
    (file := tmp_path / "texts.txt").write_text("w4\nw5\n", "utf-16")
    assert edgeclf("predict", topics.out, "--input", file).stdout == ""
    assert (
        len(edgeclf("predict", topics.out, "--input", file, "--encoding", "utf-16").stdout.splitlines()) == 2
    )


def test_a_line_over_the_limit_is_skipped_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 5)
    (file := tmp_path / "texts.txt").write_text("12345\n123456\nlast")
    first, bad, last = lines.read_lines(str(file), None)
    assert (first, "over the limit" in bad.message, last) == ("12345", True, "last")
