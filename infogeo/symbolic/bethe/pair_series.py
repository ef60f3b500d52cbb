"""One coupled pair of ±1 spins at fixed means, whose Plefka series Bethe's free energy sums exactly.

The slope of the pair's term in J is ⟨s_i s_j⟩ = m_i m_j + c, so both the sum and the series follow from
the stationary covariance c.
"""

import sympy
from sympy.polys.ring_series import rs_tanh, rs_trunc

from infogeo.symbolic.bethe.free_energy import (
    J,
    c,
    covariance_quadratic,
    edge_free_energy,
    m_i,
    m_j,
    rho,
    stationary_covariance,
    t,
)
from infogeo.symbolic.kernel_spec import Formula


def edge_term(first: sympy.Expr, second: sympy.Expr, coupling: sympy.Expr) -> sympy.Expr:
    """The sum: what the pair adds to ln Z at these means, once its covariance is stationary."""
    stationary = -edge_free_energy().subs(rho, 1).subs(c, stationary_covariance().subs(t, sympy.tanh(J)))
    return stationary.xreplace({m_i: first, m_j: second, J: coupling})


def covariance_formula() -> Formula:
    """c, whose integral over J from 0 is A_2 + A_3 + … of the pair."""
    return Formula((m_i, m_j, J), (stationary_covariance(),), ((t, sympy.tanh(J)),))


def terms_formula(order: int) -> Formula:
    """A_2 … A_order of the pair."""
    ring, *_, coupling = sympy.ring([m_i, m_j, t, J], sympy.QQ)
    tanh = rs_tanh(coupling, coupling, order)
    square, linear, constant = (
        ring(coefficient).compose(ring(t), tanh) for coefficient in covariance_quadratic().all_coeffs()
    )
    # The quadratic is −c + O(J), so adding it to c gains one power of J each time.
    covariance = ring.zero
    for known in range(2, order + 1):
        covariance = rs_trunc(
            covariance + (square * covariance + linear) * covariance + constant, coupling, known
        )
    slopes = (covariance.coeff_wrt(coupling, k - 1).as_expr() for k in range(2, order + 1))
    terms = (sympy.factor(slope) * J**k / k for k, slope in enumerate(slopes, start=2))
    return Formula((m_i, m_j, J), tuple(terms))
