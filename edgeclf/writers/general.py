"""TFLiteConverter and tf2onnx on a whole model. They run in a child process, because they can crash."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from edgeclf.processes import module_command
from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.writers import onnx_converted, tflite_converted

_SECONDS = 900
_CONVERTERS = {"tflite": "TFLiteConverter", "onnx": "tf2onnx"}


def convert(frozen: Any, format: str, quantize: str, name: str) -> dict[str, bytes]:
    """The float32 file under "none", and the quantized one under `quantize`."""
    require("export", "tf2onnx")
    kinds = sorted({"none", quantize}, key="none".__ne__)
    ends = frozen.inputs[0], frozen.outputs[0]
    task = {
        "format": format,
        "kinds": kinds,
        "tensors": [each.name for each in ends],
        "length": ends[0].shape[1],
    }
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "graph").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        (folder / "task").write_text(json.dumps(task))
        try:
            command = [*module_command("edgeclf.writers.converters"), temporary]
            status = subprocess.run(command, capture_output=True, timeout=_SECONDS).returncode
            problem = f"it crashed with status {status}" if status else None
        except subprocess.TimeoutExpired:
            problem = f"it did not finish in {_SECONDS // 60} minutes"
        if (folder / "error").exists():
            problem = (folder / "error").read_text("utf-8").rstrip(".")
        if problem:
            other = "onnx" if format == "tflite" else "tflite"
            raise EdgeclfError(
                f"{_CONVERTERS[format]} cannot convert {name}: {problem}.\n"
                f"Nothing was written. --format {other} may work."
            )
        return {kind: (folder / kind).read_bytes() for kind in kinds}


def int8_percent(format: str, content: bytes) -> float:
    """Of the weights in a converted file."""
    sizes = {"tflite": tflite_converted, "onnx": onnx_converted}[format].weight_counts(content)
    return float(100 * sizes["int8"] / max(sizes.total(), 1))
