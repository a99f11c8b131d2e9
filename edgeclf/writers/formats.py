"""A Network to the bytes of a model file."""

from edgeclf.network.layers import Network
from edgeclf.network.skip_padding import skip_padding
from edgeclf.writers.onnx_ops import write_onnx
from edgeclf.writers.tflite_ops import write_tflite


def write(network: Network, format: str) -> bytes:
    return {"tflite": write_tflite, "onnx": write_onnx}[format](skip_padding(network))
