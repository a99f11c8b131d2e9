"""Keras files to a Network, and tokenizer files to a TextSpec."""
