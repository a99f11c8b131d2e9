"""Keras model files to a live model and to the layers of a Network."""
