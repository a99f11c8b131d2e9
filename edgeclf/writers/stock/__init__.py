"""The stock converters, TFLiteConverter and tf2onnx, for models that a Network cannot represent."""
