"""Samples and their moments, from any container."""
