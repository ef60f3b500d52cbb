"""The checker for users' formulas."""
