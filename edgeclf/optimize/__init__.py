"""Passes that rewrite a Network into a cheaper one. Their order is fold, slim, quantize, skip padding."""
