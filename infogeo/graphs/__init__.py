"""Graphs: reading those that users give, spanning forests, and the edge appearances of TRW."""
