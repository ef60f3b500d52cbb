"""The value of a syntax tree, as a number or as a SymPy expression."""
