"""Exponential families on enumerable states: the fast transform, the Fisher metric and the Legendre map."""
