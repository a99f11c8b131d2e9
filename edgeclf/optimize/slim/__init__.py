"""Smaller layers that give the same labels, by least squares on calibration texts."""
