"""A family as a manifold: its points, the sums over its states, and the map from η to θ."""
