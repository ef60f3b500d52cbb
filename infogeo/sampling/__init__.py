"""Gibbs sampling of a given model, for those that are too large for exact draws."""
