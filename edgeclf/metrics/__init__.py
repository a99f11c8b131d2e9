"""Metrics, their confidence intervals, the accuracy limits, and timing."""
