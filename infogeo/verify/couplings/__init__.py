"""Claims about inverse formulas, which give the couplings from the moments."""
