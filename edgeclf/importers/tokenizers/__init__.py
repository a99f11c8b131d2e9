"""Conversion of tokenizer files and TextVectorization layers to a TextSpec and a vocabulary."""
