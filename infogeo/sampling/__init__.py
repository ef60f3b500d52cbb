"""Random states of a model: exact draws where they are affordable, and otherwise Gibbs chains."""
