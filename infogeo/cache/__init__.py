"""The disk cache of derived and compiled code. It holds no mathematics."""
