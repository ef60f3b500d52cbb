"""The mathematics: every approximation is derived here, and only here."""
