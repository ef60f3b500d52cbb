"""One variable on its own: its statistics, their log-partition function, and what follows from those."""
