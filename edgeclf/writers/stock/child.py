"""The child process of the general route. It converts the graph in a folder, and runs each file once."""

import json
import re
import sys
from pathlib import Path

import numpy as np

from edgeclf.importers.frameworks import tf
from edgeclf.runtime.errors import root_cause
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers import load_format


def _main(folder: Path) -> None:
    task = json.loads((folder / "task").read_text())
    graph = tf.compat.v1.GraphDef.FromString((folder / "graph").read_bytes())
    format, modes = load_format(task["format"]), list(map(QuantizationMode, task["modes"]))
    for mode, content in zip(modes, format.stock.convert(graph, task["tensors"], modes), strict=True):
        format.run(content, np.ones((1, task["length"]), np.int32))
        (folder / mode.value).write_bytes(content)


def _cause(error: Exception) -> str:
    """Return a short reason for a failed conversion, naming any missing operators."""
    if missing := sorted(set(re.findall(r"'tf\.(\w+)' op", str(error)))):
        return f"it has no built-in operator for {', '.join(missing)}"
    return root_cause(error)


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]))
    except Exception as error:
        Path(sys.argv[1], "error").write_text(_cause(error), "utf-8")
