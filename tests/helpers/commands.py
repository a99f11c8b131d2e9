"""Runs the installed command, as a user does."""

import subprocess
import sys


def edgeclf(*arguments, python=sys.executable, **settings):
    command = [python, "-m", "edgeclf", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **settings)


def assert_refused(result, message, status=2):
    assert result.returncode == status
    lines = [line for line in result.stderr.splitlines() if not line.endswith("...")]
    assert len(lines) <= 2, result.stderr
    assert message in result.stderr
