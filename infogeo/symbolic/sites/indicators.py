"""A Potts site. Its statistics are the indicators of its states, and ψ(h) = ln Σ exp h.

A symbol stands for one state's entry, and ``StateSum`` adds over the states, however many there are. In a
compiled formula the caller supplies those sums, as the functions ``total`` and ``average``.
"""

from functools import cache

import sympy

from infogeo.symbolic.sites.measure import FIELD, MEAN, Measure

total, average, largest = sympy.symbols("total average largest", cls=sympy.Function)


class StateSum(sympy.Function):
    """The sum of its argument over the states."""

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        return StateSum(self.args[0].diff(symbol))


PARTITION = StateSum(sympy.exp(FIELD))
CGF = sympy.log(PARTITION)


def along(expression: sympy.Expr, *directions: sympy.Symbol) -> sympy.Expr:
    """The derivative by the fields, once in each direction."""
    step = sympy.Dummy()
    for direction in directions:
        expression = expression.subs(FIELD, FIELD + step * direction).diff(step).subs(step, 0)
    return expression


def probability() -> sympy.Expr:
    """∂ψ/∂h: what multiplies one state's entry of a direction, in the derivative along it."""
    direction = sympy.Dummy()
    return along(CGF, direction).replace(
        lambda part: isinstance(part, StateSum) and part.has(direction),
        lambda part: part.args[0].diff(direction),
    )


def entropy_share() -> sympy.Expr:
    """One state's term of ψ − Σ p·h, in which Σ p = 1 brings ψ under the sum."""
    return probability() * (CGF - FIELD)


@cache
def field() -> sympy.Expr:
    """The field that gives a probability. A constant added to all changes nothing, and is set by ψ = 0."""
    (root,) = sympy.solve(probability().subs(PARTITION, 1) - MEAN, FIELD, check=False)
    return root


def in_means(expression: sympy.Expr) -> sympy.Expr:
    """A function of the fields as one of the probabilities."""
    normalised = expression.subs(PARTITION, 1).subs(FIELD, field())
    return normalised.replace(StateSum, lambda summand: average(MEAN, summand / MEAN))


class CountingMeasure(Measure):
    """Equal weights on any number of states."""

    variance = None
    is_symmetric = False

    @property
    def field(self) -> sympy.Expr:
        return field()

    @property
    def entropy(self) -> sympy.Expr:
        return in_means(entropy_share())
