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


def conditional_mean(loss: Expr) -> Expr:
    """The mean of a statistic given the other sites. The slope of the loss is that less ``s``."""
    return loss.diff(x) + s


def spin_mean_formula() -> Formula:
    """x → the conditional mean of a spin with this local field, in a form that cannot overflow."""
    loss = conditional_loss([x], [s], [[spin] for spin in bethe.SPINS])
    return Formula((x,), proved_equal(sympy.tanh(x), conditional_mean(loss)))


def indicator_mean_formula() -> Formula:
    """(w, Z) → the conditional mean of the indicator of a state with the weight w = exp(x), out of Z.

    All the other states enter through the sum of their weights, so they count as one.
    """
    weight, total, rest = sympy.symbols("w Z rest", positive=True)
    loss = conditional_loss([x, sympy.log(rest)], [s, 1 - s], [[1, 0], [0, 1]])
    return Formula((weight, total), conditional_mean(loss).subs({x: sympy.log(weight), rest: total - weight}))


def cells_formula() -> Formula:
    """(m_i, m_j, c) → the four joint probabilities of two spins."""
    return Formula((bethe.m_i, bethe.m_j, bethe.c), tuple(bethe.pair_marginal(*pair) for pair in bethe.PAIRS))
