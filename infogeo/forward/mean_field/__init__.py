"""The minimiser of any free energy, and what the Plefka series adds to it."""
