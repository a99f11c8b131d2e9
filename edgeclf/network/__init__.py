"""The layer description, its lowering to primitives, a NumPy evaluator and the rewrites. No file formats."""
