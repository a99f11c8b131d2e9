"""A Network to TFLite and ONNX."""
