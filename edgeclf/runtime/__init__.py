"""What a device needs. Imports NumPy, one inference library and nothing else of edgeclf."""
