"""The fast path of the Bethe and tree-reweighted approximations: message passing and its safeguards."""
