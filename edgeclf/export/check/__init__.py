"""Checks of the model and its tokenizer, and the synthetic inputs that model files are checked on."""
