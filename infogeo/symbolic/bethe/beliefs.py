"""Belief propagation for any alphabets, as the stationarity of the free energy under its constraints.

Each state at each end of an edge has a multiplier, which adds to the gains of the pair's cells and is taken
from the site's. F is stationary where the gains are then level in each table. With H the site's log-belief,
the message u is defined by writing that multiplier as ρ times the cavity field H − u.
"""

import sympy
from sympy import Expr, exp

from infogeo.symbolic.bethe.free_energy import END_COUNT, PAIR_COUNT, SITE_COUNT, rho
from infogeo.symbolic.bethe.marginals import gain, log_x, theta
from infogeo.symbolic.kernel_spec import Formula

H, u, a, b, cavities, incoming = sympy.symbols("H u a b cavities incoming", real=True)
CAVITY = H - u


def multiplier(cavity: Expr) -> Expr:
    """The multiplier that a cavity field stands for."""
    return rho * cavity


def _root(linear: Expr, unknown: sympy.Symbol) -> Expr:
    return sympy.expand(-linear.subs(unknown, 0) / linear.diff(unknown))


def end_gain(log_belief: Expr = H) -> Expr:
    """What one edge adds to the gain of a site's cell. At the log-belief H, only the message is left."""
    return sympy.expand(gain(0, END_COUNT, log_belief) - multiplier(CAVITY))


def site_belief() -> Expr:
    """H, up to a constant, where ``incoming`` is the sum of ``end_gain`` over the site's edges."""
    return _root(gain(theta, SITE_COUNT, H) + incoming, H)


def pair_belief(cavity_sum: Expr = a + b) -> Expr:
    """ln q_ij, up to a constant, under the cavity fields a and b on its two states."""
    return _root(gain(theta, PAIR_COUNT, log_x) + multiplier(cavity_sum), log_x)


def edge_log_z(pair: Expr, first: Expr, second: Expr) -> Expr:
    """An edge's share of ln Z, from three log-normalisers: what normalising the beliefs adds to the gains."""
    ends = sum(end_gain(H - site) - end_gain(H) for site in (first, second))
    return sympy.factor_terms(gain(0, PAIR_COUNT, -pair) + ends)


def update() -> tuple[Expr, Expr, Formula]:
    """Two factors, whose product is summed over the other end's states, and the message from that sum.

    The marginals agree where Σ exp(pair_belief) = exp H, and the factor with this end's a leaves the sum.
    """
    own, rest = exp(pair_belief()).expand().as_independent(theta, b)
    total = sympy.Symbol("total", positive=True)
    agreement = sympy.expand_log(sympy.log(own * total)).subs(a, CAVITY) - H
    table, other = rest.as_independent(b)
    return table, other, Formula((total,), _root(agreement, u))


def table_factor_formula() -> Formula:
    """(theta, ρ) → the table's factor in the update."""
    return Formula((theta, rho), update()[0])


def cavity_factor_formula() -> Formula:
    """The cavity field at the other end → its factor in the update."""
    return Formula((b,), update()[1])


def message_formula() -> Formula:
    """The sum over the other end's states → the message."""
    return update()[2]


def incoming_formula() -> Formula:
    """(ρ, u) → an edge's share of ``incoming``."""
    return Formula((rho, u), end_gain())


def site_belief_formula() -> Formula:
    """(theta, incoming) → H."""
    return Formula((theta, incoming), site_belief())


def cavity_formula() -> Formula:
    """(H, u) → the cavity field."""
    return Formula((H, u), CAVITY)


def pair_belief_formula() -> Formula:
    """(theta, ρ, a + b) → ln q_ij, up to a constant."""
    return Formula((theta, rho, cavities), pair_belief(cavities))


def multiplier_formula() -> Formula:
    """(ρ, a) → the multiplier."""
    return Formula((rho, a), multiplier(a))
