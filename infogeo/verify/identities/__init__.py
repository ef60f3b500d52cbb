"""Identities with free indices and sums."""
