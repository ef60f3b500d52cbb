"""Texts that hold samples: their titles, headers, cells and sequences."""
