"""Equality of formulas without sums: at well-chosen points, and then by algebra."""
