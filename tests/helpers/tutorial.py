"""Runs the commands of docs/tutorial.md. `python -m tests.helpers.tutorial` writes their output into it."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.helpers.environment import ROOT

PAGE = ROOT / "docs/tutorial.md"
# A file to save, or a command with the output that follows it.
_STEP = re.compile(
    r"as `(?P<name>\w+\.py)`:\n\n```python\n(?P<code>(?s:.*?))```"
    r"|^\$ (?P<command>.*)\n(?P<output>(?:(?!\$ |```).*\n)*)",
    re.MULTILINE,
)


def follow(page, folder):
    """Do what the page says. Yield each command's place in the page, and what it really printed."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in _STEP.finditer(page):
        if step["name"]:
            (folder / step["name"]).write_text(step["code"])
        elif step["command"].startswith("cd "):
            folder /= step["command"].removeprefix("cd ")
        else:
            result = subprocess.run(
                step["command"], shell=True, cwd=folder, env=environment, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
            yield step, result.stdout.lstrip("\n")


if __name__ == "__main__":
    text = PAGE.read_text("utf-8")
    with tempfile.TemporaryDirectory() as temporary:
        for step, printed in reversed(list(follow(text, Path(temporary)))):
            text = text[: step.start("output")] + printed + text[step.end("output") :]
    PAGE.write_text(text, "utf-8")
