"""The routes that turn a Keras model into checked model files: fast, full-integer and general."""
