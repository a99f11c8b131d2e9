"""The ONNX format. `format.py` holds its Format record."""
