"""Quantization: rounding a matrix, plans for a whole network, calibration, and full-integer graphs."""
