"""The TFLite format. `format.py` holds its Format record."""
