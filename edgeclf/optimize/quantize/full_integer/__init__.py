"""Full-integer networks: operators on quantized tensors, without control flow, for both writers."""
