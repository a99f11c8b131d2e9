"""Structured pruning: smaller layers that predict the same labels, fitted by least squares."""
