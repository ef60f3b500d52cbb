"""The free energy and its gradient as a standalone function in another program's language."""
