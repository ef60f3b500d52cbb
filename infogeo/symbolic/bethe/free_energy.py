"""The Bethe and tree-reweighted free energy, and what follows from it for ±1 spins.

There is one free energy, equation (16) of Sano (2018), and Bethe's, his (8), is its case ρ = 1. It is a
sum of one term for each site and one for each edge, so every step concerns a single site or edge. For spins
the variables are the means ``m_i`` and ``m_j``, the pair's covariance ``c``, and ``t`` = tanh(J/ρ).
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import sympy
from sympy import Expr

m_i, m_j, c, t, J, h = sympy.symbols("m_i m_j c t J h", real=True)
rho = sympy.Symbol("rho", positive=True)
SPINS = (1, -1)
PAIRS = tuple((s_i, s_j) for s_i in SPINS for s_j in SPINS)

# The free energy for any alphabets, in the mean log-weight U and the entropy S of each marginal.
U_i, U_ij, S_i, S_j, S_ij = sympy.symbols("U_i U_ij S_i S_j S_ij", real=True)
INFORMATION = S_i + S_j - S_ij
SITE_TERM = -U_i - S_i
EDGE_TERM = -U_ij + rho * INFORMATION
# The counting numbers: a site's own, what each of its edges adds to that, and a pair's.
SITE_COUNT, END_COUNT, PAIR_COUNT = -SITE_TERM.diff(S_i), -EDGE_TERM.diff(S_i), -EDGE_TERM.diff(S_ij)


class Hessian(NamedTuple):
    """The second derivatives in the means once each c_ij is eliminated: the inverse covariance.

    Entry (i, i) is ``site`` plus one ``diagonal`` for each neighbour j. Entry (i, j) is ``off_diagonal``.
    """

    site: Expr
    diagonal: Expr
    off_diagonal: Expr


def site_marginal(spin: int, mean: Expr = m_i) -> Expr:
    """q_i(s_i), Sano's (6)."""
    return (1 + mean * spin) / 2


def pair_marginal(s_i: int, s_j: int) -> Expr:
    """q_ij(s_i, s_j), Sano's (7)."""
    return site_marginal(s_i, m_i) * site_marginal(s_j, m_j) + c * s_i * s_j / 4


def entropy(probabilities: Iterable[Expr]) -> Expr:
    """−Σ q ln q."""
    return -sympy.Add(*(q * sympy.log(q) for q in probabilities))


def site_entropy(mean: Expr = m_i) -> Expr:
    """H[q_i]."""
    return entropy(site_marginal(spin, mean) for spin in SPINS)


def of_spins(term: Expr) -> Expr:
    """A term at the marginals of ±1 spins, whose log-weights are h s_i and J s_i s_j."""
    pair = entropy(pair_marginal(*pair) for pair in PAIRS)
    entropies = {S_i: site_entropy(m_i), S_j: site_entropy(m_j), S_ij: pair}
    return term.xreplace({U_i: h * m_i, U_ij: J * (c + m_i * m_j), **entropies})


def site_free_energy() -> Expr:
    return of_spins(SITE_TERM)


def edge_free_energy() -> Expr:
    return of_spins(EDGE_TERM)


def _derivative(term: Expr, variable: sympy.Symbol) -> Expr:
    """A first derivative, with one coefficient for each logarithm."""
    derivative = term.diff(variable)
    return sympy.collect(sympy.expand_mul(derivative, deep=False), derivative.atoms(sympy.log), sympy.factor)


@cache
def covariance_condition() -> Expr:
    """∂F/∂c_ij, which vanishes at a stationary point."""
    return _derivative(edge_free_energy(), c)


@cache
def site_field() -> Expr:
    """The site's share of ∂F/∂m_i, which is atanh(m_i) − h."""
    return _derivative(site_free_energy(), m_i)


@cache
def edge_field() -> Expr:
    """One edge's share of ∂F/∂m_i."""
    return _derivative(edge_free_energy(), m_i)


@cache
def stationary_coupling() -> Expr:
    """The J at which ``c`` is stationary: ρ times the coupling of an isolated pair with these moments."""
    condition = covariance_condition()
    return -condition.subs(J, 0) / condition.diff(J)


@cache
def covariance_quadratic() -> sympy.Poly:
    """∂F/∂c_ij = 0 as a quadratic in ``c``, by exponentiating it: exp(4J/ρ) = ((1 + t)/(1 − t))²."""
    logarithm = sympy.expand_mul(4 * stationary_coupling() / rho, deep=False)
    odds = sympy.Mul(*(log.args[0] ** logarithm.coeff(log) for log in logarithm.atoms(sympy.log)))
    numerator, denominator = sympy.fraction(odds)
    return _normalised(numerator * (1 - t) ** 2 - denominator * (1 + t) ** 2, c)


def _normalised(quadratic: Expr, unknown: sympy.Symbol) -> sympy.Poly:
    """The quadratic without common factors, scaled so that it is root − unknown at t = 0."""
    reduced = sympy.Poly(quadratic, unknown).primitive()[1]
    return sympy.Poly(reduced.as_expr() / -reduced.nth(1).subs(t, 0), unknown)


def regular_root(quadratic: sympy.Poly) -> Expr:
    """The root of a x² − b x + k, with b > 0, that stays finite as a → 0, in a form that is not 0/0 there."""
    a, minus_b, k = quadratic.all_coeffs()
    return 2 * sympy.factor(k) / (sympy.sqrt(sympy.expand(minus_b**2 - 4 * a * k)) - minus_b)


@cache
def stationary_covariance() -> Expr:
    """The c_ij that minimises F at fixed means, in terms of ``t``."""
    return regular_root(covariance_quadratic())


@cache
def pair_moments(x: Expr, y: Expr) -> dict[sympy.Symbol, Expr]:
    """``m_i``, ``m_j`` and ``c`` of two spins whose means are x and y before they are coupled by ``t``."""
    weights = {(a, b): site_marginal(a, x) * site_marginal(b, y) * (1 + t * a * b) for a, b in PAIRS}
    total = sum(weights.values())
    first = sympy.factor(sum(a * weight for (a, _), weight in weights.items()) / total)
    second = sympy.factor(sum(b * weight for (_, b), weight in weights.items()) / total)
    product = sum(a * b * weight for (a, b), weight in weights.items()) / total
    return {m_i: first, m_j: second, c: sympy.factor(product - first * second)}


@cache
def cavity_quadratic() -> sympy.Poly:
    """The equation in x for the mean that spin i has without the edge, given the means with it."""
    x, y = sympy.symbols("x y", real=True)
    moments = pair_moments(x, y)
    equations = (sympy.numer(sympy.together(moments[mean] - mean)) for mean in (m_i, m_j))
    return _normalised(sympy.resultant(*equations, y), x)


def cavity_mean() -> Expr:
    """f(m_i, m_j, t) of Sano's (10), rationalised."""
    return regular_root(cavity_quadratic())


@cache
def hessian() -> Hessian:
    """Eliminating a stationary ``c`` leaves the Schur complement of the second derivatives."""
    rational = sympy.QQ.frac_field(m_i, m_j, c, rho).from_sympy
    by_c = {variable: rational(covariance_condition().diff(variable)) for variable in (m_i, m_j, c)}

    def entry(mean: sympy.Symbol) -> Expr:
        second = edge_field().diff(mean).subs(J, stationary_coupling())
        complement = rational(second) - by_c[m_i] * by_c[mean] / by_c[c]
        return sympy.factor(complement.as_expr())

    return Hessian(sympy.factor(site_field().diff(m_i)), entry(m_i), entry(m_j))
