"""Free energies in the means, bound to a model."""
