"""Ising models, in cavity fields."""
