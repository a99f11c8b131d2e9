"""Plumbing that knows nothing of models: safe writes, child processes, options, settings and limits."""
