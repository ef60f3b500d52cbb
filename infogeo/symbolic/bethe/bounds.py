"""What TRW adds to the gains to bound ln Z while the marginals still disagree.

For valid ρ, ln Z is at most the sum of each table's greatest gain, plus ``edge_allowance`` for each edge.
The proof is in ``derivations/trw_bounds.md``.
"""

import sympy
from sympy import Expr

from infogeo.symbolic.bethe.beliefs import H
from infogeo.symbolic.bethe.free_energy import END_COUNT, PAIR_COUNT, SITE_COUNT, SPINS, m_i, rho
from infogeo.symbolic.bethe.messages import site_log_partition
from infogeo.symbolic.kernel_spec import Formula
from infogeo.symbolic.zero import proved_equal

log_pair, log_site, log_leaf, error = sympy.symbols("log_pair log_site log_leaf error", real=True)
_ENDS = sympy.symbols("first second", real=True)


def disagreement() -> Expr:
    """The log-factor that a leaf brings to a forest's weight, whose edges have ρ = 1.

    The leaf's own belief cancels. So summing over its states only turns the pair's belief into its margin.
    """
    edge = PAIR_COUNT * log_pair + END_COUNT * (log_site + log_leaf)
    return sympy.expand(SITE_COUNT * log_leaf + edge.subs(rho, 1))


def edge_allowance(first: Expr, second: Expr) -> Expr:
    """From the greatest disagreement at each end: either may be the leaf, in a share ρ of the forests."""
    return rho * sympy.Max(first, second)


def spin_disagreement(spin: int) -> Expr:
    """Where an update would change the message by ``error``, the pair's margin has the field H + error."""
    site = H * spin - site_log_partition(H)
    return disagreement().xreplace({log_pair: site.subs(H, H + error), log_site: site})


def spin_slope(spin: int) -> Expr:
    """The derivative of that by ``error``, in the margin's mean ``m_i``."""
    slope = spin_disagreement(spin).diff(error)
    return proved_equal(spin - m_i, slope.subs(error, sympy.atanh(m_i) - H), ranges={m_i: (-1, 1)})


def disagreement_formula() -> Formula:
    """The logarithms of a pair's margin and of the site's belief → the disagreement."""
    return Formula((log_pair, log_site), disagreement())


def allowance_formula() -> Formula:
    """(ρ, the greatest disagreement at each end) → the edge's allowance."""
    return Formula((rho, *_ENDS), edge_allowance(*_ENDS))


def spin_allowance_formula() -> Formula:
    """(ρ, the error of each message) → the allowance. The slope is linear in m, so is greatest at m = ±1."""
    steepest = max(abs(spin_slope(spin).subs(m_i, mean)) for spin in SPINS for mean in SPINS)
    return Formula((rho, *_ENDS), edge_allowance(*(steepest * abs(end) for end in _ENDS)))
