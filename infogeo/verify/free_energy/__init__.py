"""Claims about the terms of the free energy, its derivatives and the entropy."""
