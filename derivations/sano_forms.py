"""The expressions of Sano's paper as it prints them, for ``sano.py`` to check."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Rational, atanh, sqrt

from infogeo import Ising
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import PAIRS, SPINS, J, c, h, m_i, m_j, rho, t

Edge = tuple[int, int]
Distribution = dict[tuple[int, ...], Expr]

CHAIN, TRIANGLE = [(0, 1), (1, 2)], [(0, 1), (1, 2), (0, 2)]
MEANS, FIELDS = sympy.symbols("m_:4", real=True), sympy.symbols("h_:4", real=True)
COUPLINGS, COVARIANCES, APPEARANCES = (
    {(i, j): sympy.Symbol(f"{letter}_{i}{j}", real=True) for i, j in combinations(range(4), 2)}
    for letter in ("J", "c", "rho")
)
K, x, y = sympy.symbols("K x y", real=True)
HALF, TENTH = Rational(1, 2), Rational(1, 10)
# Boxes within which every probability is positive.
SMALL = dict.fromkeys([*MEANS, m_i, m_j], (-HALF, HALF)) | dict.fromkeys(
    [*COVARIANCES.values(), c], (-TENTH, TENTH)
)
UNIT = dict.fromkeys([x, y, t, m_i, m_j], (-1, 1))


def energy(spins: tuple[int, ...], edges: Iterable[Edge]) -> Expr:
    """Equation (1)."""
    pairs = sum(COUPLINGS[i, j] * spins[i] * spins[j] for i, j in edges)
    return -pairs - sum(field * spin for field, spin in zip(FIELDS, spins, strict=False))


def average(distribution: Distribution, value: Callable[[Any], Any]) -> Expr:
    """The expectation of a function of the spins."""
    return sum(weight * value(spins) for spins, weight in distribution.items())


def on_edge(expression: Expr, i: int, j: int) -> Expr:
    """An expression for one edge, in the symbols of the edge (i, j)."""
    names = {m_i: MEANS[i], m_j: MEANS[j], c: COVARIANCES[i, j], J: COUPLINGS[i, j], rho: APPEARANCES[i, j]}
    return expression.xreplace(names)


def trial(edges: Iterable[Edge]) -> Distribution:
    """Equation (5) on three spins, before it is normalised."""

    def weight(s: tuple[int, ...]) -> Expr:
        sites = [bethe.site_marginal(spin, mean) for spin, mean in zip(s, MEANS, strict=False)]
        pairs = (on_edge(bethe.pair_marginal(s[i], s[j]), i, j) / sites[i] / sites[j] for i, j in edges)
        return sympy.Mul(*sites, *pairs)

    return {spins: weight(spins) for spins in product(SPINS, repeat=3)}


def printed_free_energy(size: int, appearances: Mapping[Edge, Any]) -> Expr:
    """Equation (16) as the paper groups it. It is (8) where every ρ is 1."""
    pair_entropy = bethe.entropy(bethe.pair_marginal(*pair) for pair in PAIRS)
    total = sum(
        on_edge(-J * (c + m_i * m_j) - weight * pair_entropy, *edge) for edge, weight in appearances.items()
    )
    for i in range(size):
        degree = sum(weight for edge, weight in appearances.items() if i in edge)
        total -= FIELDS[i] * MEANS[i] + (1 - degree) * bethe.site_entropy(MEANS[i])
    return total


def discriminant(k: Expr) -> Expr:
    """Equations (14) and (18)."""
    return sqrt(1 + 4 * (1 - m_i**2) * (1 - m_j**2) * k**2)


def response_covariance(k: Expr) -> Expr:
    """c*, where k is an entry of the inverse covariance, over ρ."""
    return -2 * k * (1 - m_i**2) * (1 - m_j**2) / (1 + discriminant(k))


def transcribed(k: Expr, d: Expr | None = None) -> Expr:
    """Equation (13) as transcribed. ``d`` is a name for the discriminant."""
    root = sqrt(discriminant(k) if d is None else d)
    return -atanh(root / (2 * k) + sqrt((root - 2 * m_i * m_j * k) ** 2 - 4 * k**2 - m_i * m_j) / (2 * k))


def corrected(k: Expr, d: Expr | None = None) -> Expr:
    """Equation (13) with one root of D, the other sign, and m_i m_j outside the root."""
    d = discriminant(k) if d is None else d
    return -atanh(d / (2 * k) - m_i * m_j - sqrt((d - 2 * m_i * m_j * k) ** 2 - 4 * k**2) / (2 * k))


def recovered(coupling: Expr, model: Ising, means: Any, covariance: Any, weight: float = 1) -> Any:
    """A formula in m_i, m_j, K, c and ρ, on every edge of a model, in complex arithmetic."""
    first, second, _ = model.edges
    arguments = (
        means[first],
        means[second],
        np.linalg.inv(covariance)[first, second],
        covariance[first, second],
    )
    return sympy.lambdify((m_i, m_j, K, c, rho), coupling, "numpy")(*(a + 0j for a in arguments), weight)


def stationary_model(graph: Ising, means: Any, covariances: Any, weight: float) -> Ising:
    """The model on the same graph whose TRW solution has these means and these c_ij on its edges."""
    first, second, _ = graph.edges
    coupling = bethe.stationary_coupling()
    on_edges = sympy.lambdify((m_i, m_j, c, rho), (coupling, bethe.edge_field().subs(J, coupling)), "numpy")
    fields = sympy.lambdify(m_i, bethe.site_field() + h, "numpy")(means)
    for here, there in (first, second), (second, first):
        couplings, shares = on_edges(means[here], means[there], covariances, weight)
        np.add.at(fields, here, shares)
    return Ising(dict(zip(zip(first.tolist(), second.tolist(), strict=True), couplings, strict=True)), fields)
