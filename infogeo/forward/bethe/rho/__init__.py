"""The edge appearances ρ of the tree-reweighted approximation."""
