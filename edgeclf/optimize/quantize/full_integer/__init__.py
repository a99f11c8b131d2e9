"""Full-integer networks: a straight line of operators on quantized tensors, for both writers."""
