"""Importers that convert Keras model files to a Network, and tokenizer files to a TextSpec."""
