"""Derivations that run. Each module has a function ``page``, whose result is committed as Markdown."""
