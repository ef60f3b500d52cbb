"""Iterations that know nothing of spins."""
