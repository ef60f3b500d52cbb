"""The Bethe and tree-reweighted free energies, their stationary points and their bounds."""
