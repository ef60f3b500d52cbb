"""Finding the effective field in a mean-field equation, however the equation is arranged."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy

from infogeo.verify.convention import STATES, UNITS
from infogeo.verify.identity import identity_verdict
from infogeo.verify.interpreter import Scope
from infogeo.verify.pointwise import compare_at_points
from infogeo.verify.survey import survey
from infogeo.verify.syntax import Call, Multiply, Name, Node, Number, Place, Use, children, names_in
from infogeo.verify.target import response
from infogeo.verify.to_sympy import Symbolic, symbol

_RATES = [Fraction(sign * rate) for rate in (1, 2, Fraction(1, 2)) for sign in (1, -1)]


def has_field_in_function(node: Node) -> bool:
    """Whether J stands inside a function, as it does in tanh(h[i] + ...)."""
    return next(_fields(node), None) is not None


def effective_field(side: Node, index: str, site: str, place: Place) -> tuple[Node, str]:
    """The x for which ``side`` is the mean of one unit in the field x, and that unit's coding."""
    survey(side, None, [index])
    fields = list(_fields(side))
    outline = _Outline(fields).value(side, {index: index})
    for coding in sorted(STATES, key=lambda coding: coding != site):
        for rate in _RATES:
            if compare_at_points("", outline, response(coding, sympy.S(rate) * _FIELD), {}):
                return Multiply((Number(rate), fields[0])), coding
    usual = "tanh" if site == "ising" else "sigmoid"
    raise place.error(f"for {UNITS[site]}, write the equation as m[i] = {usual}(...), or solve it for h[i]")


def is_mean(node: Node) -> bool:
    return isinstance(node, Name) and node.name == "m" and len(node.indices) == 1


def _fields(node: Node) -> Iterator[Node]:
    if isinstance(node, Call) and "J" in names_in(node.argument):
        yield node.argument
    elif isinstance(node, Use) and node.arguments and "J" in names_in(*node.arguments):
        yield from node.arguments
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
