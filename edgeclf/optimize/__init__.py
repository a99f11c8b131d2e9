"""Passes from one Network to a cheaper one. They run in the order fold, slim, quantize, skip padding."""
