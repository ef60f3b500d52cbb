"""Fits that maximise a likelihood, or a product of local ones, by exact sums."""
