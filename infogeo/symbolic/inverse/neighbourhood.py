"""How the exact fits of overlapping clusters are corrected for what lies outside them, and combined."""

import sympy
from sympy import Expr

from infogeo.symbolic.bethe.free_energy import J, c, m_i, m_j, rho
from infogeo.symbolic.inverse.closed_forms import K, closed_form, response_covariance, smallest_cell
from infogeo.symbolic.kernel_spec import Formula

# Large enough that a better estimate decides alone, while equals are still averaged in floating point.
RANK_RATIO = sympy.Integer(10) ** 12
exact, on_whole, on_cluster = sympy.symbols("exact on_whole on_cluster", real=True)


def corrected() -> Expr:
    """A parameter, if Bethe's formula errs by as much on the whole as it does on the ``exact`` cluster."""
    return sympy.solve((on_whole - J) - (on_cluster - exact), J)[0]


def field_formula() -> Formula:
    """The cluster's field, and Bethe's with the final couplings and with the cluster's → h_i."""
    return Formula((exact, on_whole, on_cluster), corrected())


def coupling_formula() -> Formula:
    """(m_i, m_j, the cluster's J_ij, K of the whole and of the cluster) → J_ij, and the least cell."""
    form, covariance = closed_form("bethe"), response_covariance().subs(rho, 1)
    inverses, covariances = sympy.symbols("K_whole K_cluster"), sympy.symbols("c_whole c_cluster")
    steps = tuple((name, covariance.subs(K, k)) for name, k in zip(covariances, inverses, strict=True))
    whole, cluster = (form.coupling.subs(c, name) for name in covariances)
    least = sympy.Min(*(smallest_cell(name) for name in covariances), evaluate=False)
    coupling = corrected().xreplace({on_whole: whole, on_cluster: cluster})
    return Formula((m_i, m_j, exact, *inverses), (coupling, least), steps)


def average_formula() -> Formula:
    """For each end its estimate, whether its cluster has the other end, and whether it is whole → J_ij.

    This is weighted least squares. A whole neighbourhood outranks a partial one, which outranks one that
    lacks the other end.
    """
    ends = [sympy.symbols(f"J_{end} member_{end} whole_{end} weight_{end}") for end in "ij"]
    steps = tuple((weight, 1 / RANK_RATIO + member + RANK_RATIO * whole) for _, member, whole, weight in ends)
    squares = sum(weight * (J - estimate) ** 2 for estimate, _, _, weight in ends)
    return Formula((*ends[0][:3], *ends[1][:3]), sympy.solve(sympy.diff(squares, J), J)[0], steps)
