"""Variable elimination: the search for an order, and the passes over its tables."""
