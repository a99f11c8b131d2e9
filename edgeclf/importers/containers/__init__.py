"""Pickles, joblib files and NumPy files, read as plain data. No code that they name is imported or run."""
