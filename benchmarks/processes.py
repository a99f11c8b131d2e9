"""Measures the wall time and peak memory of whole processes."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

EDGECLF = str(Path(sys.executable).with_name("edgeclf"))
# A child's peak memory starts at its parent's, so each command is started from this small process.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""

Command = Sequence[object]


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def measure_commands(*commands: Command, runs: int = 1) -> list[Usage]:
    """Run the commands in turn in an empty folder, and return each one's median usage over the runs."""
    with tempfile.TemporaryDirectory() as folder:
        printed = [
            [
                subprocess.check_output(
                    [sys.executable, "-c", _STOPWATCH, *map(str, each)], cwd=folder
                ).split()
                for each in commands
            ]
            for _ in range(runs)
        ]
    return [
        Usage(*(median(float(run[at][column]) for run in printed) for column in (0, 1)))
        for at in range(len(commands))
    ]
