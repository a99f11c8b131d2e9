"""The three ways from a Keras model to model files that have passed the check."""
