"""One unit of each coding, from its two states. Nothing here comes from the code that is being judged."""

import sympy

STATES = {"ising": (-1, 1), "binary": (0, 1)}
UNITS = {"ising": "±1 spins", "binary": "0/1 units"}


def probabilities(site: str, mean: sympy.Expr) -> list[sympy.Expr]:
    """Those of the lower and the upper state."""
    low, high = STATES[site]
    return [(high - mean) / (high - low), (mean - low) / (high - low)]


def entropy(site: str, mean: sympy.Expr) -> sympy.Expr:
    return -sum(chance * sympy.log(chance) for chance in probabilities(site, mean))


def variance(site: str, mean: sympy.Expr) -> sympy.Expr:
    low, high = STATES[site]
    return -low * high + (low + high) * mean - mean**2


def response(site: str, field: sympy.Expr) -> sympy.Expr:
    """The mean in a field."""
    weights = {state: sympy.exp(state * field) for state in STATES[site]}
    return sum(state * weight for state, weight in weights.items()) / sum(weights.values())
