"""A Network to the bytes of a model file."""

from collections.abc import Sequence

from edgeclf.integer.nodes import Node
from edgeclf.network.layers import Network
from edgeclf.network.skip_padding import skip_padding
from edgeclf.writers.onnx_integer import write_onnx_integer
from edgeclf.writers.onnx_ops import write_onnx
from edgeclf.writers.tflite_integer import write_tflite_integer
from edgeclf.writers.tflite_ops import write_tflite


def write(network: Network, format: str) -> bytes:
    return {"tflite": write_tflite, "onnx": write_onnx}[format](skip_padding(network))


def write_integer(nodes: Sequence[Node], format: str) -> bytes:
    return {"tflite": write_tflite_integer, "onnx": write_onnx_integer}[format](nodes)
