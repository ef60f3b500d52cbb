"""The fit with no method: what it chooses, and how it tests and refines a cheap answer."""
