"""The couplings as formulas in the moments."""
