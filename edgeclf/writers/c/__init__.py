"""The C format: a model and its tokenizer as source code. `format.py` holds its Format record."""
