"""Utilities that are independent of models: atomic writes, child processes, options, settings and limits."""
