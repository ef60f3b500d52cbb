"""The Plefka series in numbers: compiled, and bound to users' means and couplings."""
