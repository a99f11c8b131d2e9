"""Runs TFLiteConverter or tf2onnx on a whole model, in a child process because they can crash."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.processes import module_command
from edgeclf.writers import FORMAT_NAMES
from edgeclf.writers.format import Format

_SECONDS = 900


def convert(frozen: Any, format: Format, mode: QuantizationMode, name: str) -> dict[QuantizationMode, bytes]:
    """Return the float32 file and the file of `mode`, from one run of the converter."""
    require("export", "tf2onnx")
    modes, ids = list(dict.fromkeys([QuantizationMode.NONE, mode])), frozen.inputs[0]
    tensors = [ids.name, frozen.outputs[0].name]
    task = {"format": format.name, "modes": modes, "tensors": tensors, "length": ids.shape[1]}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "graph").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        (folder / "task").write_text(json.dumps(task))
        try:
            command = [*module_command("edgeclf.writers.stock.child"), temporary]
            status = subprocess.run(command, capture_output=True, timeout=_SECONDS).returncode
            problem = f"it crashed with status {status}" if status else None
        except subprocess.TimeoutExpired:
            problem = f"it did not finish in {_SECONDS // 60} minutes"
        if (folder / "error").exists():
            problem = (folder / "error").read_text("utf-8").rstrip(".")
        if problem:
            other = ",".join(each for each in FORMAT_NAMES if each != format.name)
            raise EdgeclfError(
                f"{format.stock.name} cannot convert {name}: {problem}.\n"
                f"Nothing was written. Try --format {other}."
            )
        return {each: (folder / each.value).read_bytes() for each in modes}
