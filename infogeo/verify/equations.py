"""Finding the effective field in a mean-field equation, however the equation is arranged."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any

import sympy

from infogeo.verify.convention import STATES, UNITS
from infogeo.verify.identity import identity_verdict
from infogeo.verify.interpreter import Scope
from infogeo.verify.pointwise import compare_at_points
from infogeo.verify.survey import survey
from infogeo.verify.syntax import Call, Multiply, Node, Number, Place, Use, children, names_in
from infogeo.verify.target import response
from infogeo.verify.to_sympy import Symbolic, symbol

_RATES = [Fraction(sign * rate) for rate in (1, 2, Fraction(1, 2)) for sign in (1, -1)]


def has_field_in_function(node: Node) -> bool:
    """Whether J or h stands inside a function, as they do in tanh(h[i] + ...)."""
    return next(_fields(node), None) is not None


def effective_field(residual: Node, index: str, site: str, place: Place) -> Node:
    """The x for which ``residual = 0`` says that m[index] is the mean of one unit in the field x."""
    survey(residual, None, [index])
    fields, mean = list(_fields(residual)), symbol("m", [index])
    outline = _Outline(fields).value(residual, {index: index})
    for coding, rate in product(sorted(STATES, key=lambda coding: coding != site), _RATES):
        solution = response(coding, sympy.S(rate) * _FIELD)
        is_linear = outline.has(mean) and not outline.diff(mean).has(mean)
        if is_linear and compare_at_points("", outline.xreplace({mean: solution}), sympy.S.Zero, {}):
            if coding != site:
                raise place.error(f"this is an equation for {UNITS[coding]}; state site = {coding}")
            return Multiply((Number(rate), fields[0]))
    usual = "tanh" if site == "ising" else "sigmoid"
    raise place.error(f"for {UNITS[site]}, write the equation as m[i] = {usual}(...), or solve it for h[i]")


def _fields(node: Node) -> Iterator[Node]:
    if isinstance(node, Call | Use) and names_in(*children(node)) & {"J", "h"}:
        yield from children(node)
    else:
        for child in children(node):
            yield from _fields(child)


_FIELD = symbol("field")


class _Outline(Symbolic):
    """The formula with one symbol for its effective field. Another field gets another symbol."""

    def __init__(self, fields: list[Node]) -> None:
        super().__init__()
        self.symbols = {node: _FIELD if _same(node, fields[0]) else symbol("other") for node in fields}

    def value(self, node: Node, scope: Scope) -> Any:
        return self.symbols[node] if node in self.symbols else super().value(node, scope)


def _same(left: Node, right: Node) -> bool:
    return left is right or identity_verdict(left, right, {}).holds
