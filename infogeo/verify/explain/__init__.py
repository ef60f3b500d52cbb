"""A difference between diagrams in the user's words, with its smallest counterexample."""
