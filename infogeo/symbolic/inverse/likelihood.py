"""The pseudolikelihood of Besag (1975), and the cells of a pair's table, on which a likelihood rests."""

from collections.abc import Sequence

import sympy
from sympy import Expr

from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.kernel_spec import Formula
from infogeo.symbolic.zero import proved_equal

x, s = sympy.symbols("x s", real=True)


def conditional_loss(
    fields: Sequence[Expr], observed: Sequence[Expr], states: Sequence[Sequence[int]]
) -> Expr:
    """−ln p(one site | the others): its term of the objective.

    ``fields`` are the local fields on the site's statistics, which are linear in the parameters. ``observed``
    holds the statistics' values in the sample, and ``states`` lists their values in each state.
    """
    log_weight = sympy.Matrix(fields).dot
    return sympy.log(sum(sympy.exp(log_weight(state)) for state in states)) - log_weight(observed)


def spin_slope_formula() -> Formula:
    """(x, s) → the slope of a spin's loss in its local field, in a form that cannot overflow."""
    loss = conditional_loss([x], [s], [[spin] for spin in bethe.SPINS])
    return Formula((x, s), proved_equal(sympy.tanh(x) - s, loss.diff(x)))


def indicator_slope_formula() -> Formula:
    """(w, Z, s) → the slope of a Potts site's loss in the field of a state with the weight w out of Z.

    All the other states enter through the sum of their weights, so they count as one.
    """
    weight, total, rest = sympy.symbols("w Z rest", positive=True)
    loss = conditional_loss([x, sympy.log(rest)], [s, 1 - s], [[1, 0], [0, 1]])
    return Formula((weight, total, s), loss.diff(x).subs({x: sympy.log(weight), rest: total - weight}))


def cells_formula() -> Formula:
    """(m_i, m_j, c) → the four joint probabilities of two spins."""
    return Formula((bethe.m_i, bethe.m_j, bethe.c), tuple(bethe.pair_marginal(*pair) for pair in bethe.PAIRS))
