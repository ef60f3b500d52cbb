"""The same free energy for any alphabets, as a sum over the cells of the site and pair marginals.

A cell with probability ``x`` and log-weight ``theta`` counts with ``weight`` ρ_ij in a pair's table and
1 − Σ_j ρ_ij in a site's. The marginals must agree, and those constraints are linear.
"""

import sympy
from sympy import Expr
from sympy.codegen.cfunctions import log1p

from infogeo.symbolic.bethe.free_energy import entropy
from infogeo.symbolic.kernel_spec import Formula

x, barrier, slack = sympy.symbols("x barrier slack", positive=True)
theta, weight, log_x = sympy.symbols("theta weight log_x", real=True)


def cell_free_energy() -> Expr:
    """One cell's term."""
    return -theta * x - weight * entropy([x])


def barrier_free_energy() -> Expr:
    """The term with a logarithmic barrier, which keeps a cold cell within floating-point reach."""
    return cell_free_energy() - barrier * sympy.log(x)


def gain_formula() -> Formula:
    """What a cell adds to ln Z for each unit of its probability, from (theta, weight, ln x)."""
    return Formula((theta, weight, log_x), sympy.cancel(-cell_free_energy() / x).subs(sympy.log(x), log_x))


def belief_formula() -> Formula:
    """The ln x at which a cell is stationary, up to its table's normaliser, from (theta, weight)."""
    (root,) = sympy.solve(cell_free_energy().diff(x).subs(sympy.log(x), log_x), log_x)
    return Formula((theta, weight), sympy.expand(root - root.subs(theta, 0)))


def gradient_formula() -> Formula:
    """The derivative of the term with its barrier, from (theta, weight, x, barrier)."""
    return Formula((theta, weight, x, barrier), barrier_free_energy().diff(x))


def curvature_formula() -> Formula:
    """The second derivative in primal-dual form, where ``slack`` stands for barrier/x."""
    curvature = sympy.factor(barrier_free_energy().diff(x, 2).subs(barrier, slack * x))
    return Formula((weight, x, slack), curvature)


def remainder_formula() -> Formula:
    """The change in the term beyond first order, when x grows by the fraction ``growth``.

    A line search compares this with the first-order change, free of the rounding error of F itself.
    """
    factor, growth = sympy.Symbol("factor", positive=True), sympy.Symbol("growth", real=True)
    term = barrier_free_energy()
    remainder = sympy.expand(term.subs(x, x * factor) - term - term.diff(x) * x * (factor - 1))
    safe = remainder.subs(sympy.log(factor), log1p(growth)).subs(factor, 1 + growth)
    return Formula(
        (weight, x, barrier, growth), sympy.collect(sympy.expand(safe, func=False), [weight * x, barrier])
    )
