"""Formulas as sums of diagrams, and their normal form for every N."""
