"""Runs a bundle on a device. It imports only NumPy and one inference library, and no other subpackage."""
