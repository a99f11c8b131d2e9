"""--preprocess: runs the user's function at export, and compiles its effect on words into the vocabulary."""
