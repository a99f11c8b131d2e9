"""Quantization: weight rounding, per-network plans, calibration, and full-integer graphs."""
