"""Loading of Keras model files, and conversion of their layers to those of a Network."""
