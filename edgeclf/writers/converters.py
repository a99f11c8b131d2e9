"""The child process of the general route. It converts the graph in a folder, and tries each file once."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from edgeclf.importers.frameworks import tf
from edgeclf.runtime.backends import open_backend
from edgeclf.runtime.errors import brief
from edgeclf.writers import onnx_converted, tflite_converted
from edgeclf.writers.onnx_graph import OPSET


def _tflite(graph: Any, tensors: list[str], kind: str) -> bytes:
    imported = tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(graph, name=""), [])
    function = imported.prune(*map(imported.graph.as_graph_element, tensors))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    # With scales per channel, FULLY_CONNECTED is version 12, which tflite-runtime 2.14 lacks.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    if kind != "none":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "fp16":
        converter.target_spec.supported_types = [tf.float16]
    return tflite_converted.with_standard_interface(converter.convert())


def _onnx(graph: Any, tensors: list[str]) -> Any:
    import tf2onnx

    model, _ = tf2onnx.convert.from_graph_def(
        graph, input_names=tensors[:1], output_names=tensors[1:], opset=OPSET
    )
    # TensorFlow's ScatterNd adds up what meets in one place. tf2onnx's overwrites it.
    adding = {node.name for node in graph.node if node.op == "ScatterNd"}
    for node in model.graph.node:
        if node.op_type == "ScatterND" and node.name in adding:
            node.attribute.append(helper.make_attribute("reduction", "add"))
    return model


def _main(folder: Path) -> None:
    task = json.loads((folder / "task").read_text())
    graph = tf.compat.v1.GraphDef.FromString((folder / "graph").read_bytes())
    model = _onnx(graph, task["tensors"]) if task["format"] == "onnx" else None
    for kind in task["kinds"]:
        if model is None:
            content = _tflite(graph, task["tensors"], kind)
        else:
            content = onnx_converted.finished(model, kind)
        open_backend(task["format"], content).run(np.ones((1, task["length"]), np.int32))
        (folder / kind).write_bytes(content)


def _cause(error: Exception) -> str:
    if lacking := sorted(set(re.findall(r"'tf\.(\w+)' op", str(error)))):
        return f"it has no built-in operator for {', '.join(lacking)}"
    return brief(error)


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]))
    except Exception as error:
        Path(sys.argv[1], "error").write_text(_cause(error), "utf-8")
