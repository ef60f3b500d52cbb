"""From expressions to kernels, and from diagram sums to contraction plans."""
