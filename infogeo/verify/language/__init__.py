"""Reading formulas: each reader, of text or of SymPy, gives one syntax tree."""
