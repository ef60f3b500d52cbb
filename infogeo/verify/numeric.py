"""The value of a formula at one point, to many digits."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from mpmath import mp

from infogeo.verify import functions
from infogeo.verify.interpreter import Interpreter, Scope, compare
from infogeo.verify.syntax import Call, Name, Power, Sum

_MAX_EXPONENT = 10**9


class Numeric(Interpreter[Any]):
    """Evaluates at mpmath's working precision, and raises ``ArithmeticError`` where there is no value."""

    def __init__(self, lookup: Callable[[str, tuple[Any, ...]], Any], size: int = 0) -> None:
        super().__init__()
        self.lookup, self.size = lookup, size

    def number(self, value: Fraction) -> Any:
        return mp.mpf(value.numerator) / value.denominator

    def quantity(self, node: Name, sites: tuple[Any, ...]) -> Any:
        value = self.lookup(node.name, sites)
        return self.number(value) if isinstance(value, Fraction) else value

    def add(self, terms: Sequence[Any]) -> Any:
        return mp.fsum(terms)

    def multiply(self, factors: Sequence[Any]) -> Any:
        return mp.fprod(factors)

    def power(self, node: Power, base: Any, exponent: Any) -> Any:
        if abs(exponent) * (1 + abs(mp.mag(base or 1))) > _MAX_EXPONENT:
            raise OverflowError
        return _finite(base**exponent)

    def call(self, node: Call, argument: Any) -> Any:
        if node.function in functions.GROWING and abs(argument) > _MAX_EXPONENT:
            raise OverflowError
        return _finite(functions.apply(mp, node.function, argument))

    def sum(self, node: Sum, scope: Scope) -> Any:
        bound = node.binds(scope)
        choices = product(range(self.size), repeat=len(bound))
        return mp.fsum(
            self.value(node.body, inner)
            for inner in ({**scope, **dict(zip(bound, sites, strict=True))} for sites in choices)
            if all(compare(test.kind, *map(inner.get, test.indices)) for test in node.conditions)
        )


def _finite(value: Any) -> Any:
    if not mp.isfinite(value):
        raise ZeroDivisionError
    return value.real if is_real(value) else value


def is_real(value: Any) -> bool:
    """Whether the imaginary part is no more than rounding."""
    return not value.imag or abs(value.imag) < abs(value) * mp.mpf(10) ** (-mp.dps * 3 // 4)


def shown(value: Any, digits: int = 6) -> str:
    """A real or complex number, briefly."""
    if is_real(value):
        return mp.nstr(value.real, digits)
    return f"{mp.nstr(value.real, digits)} {'+-'[value.imag < 0]} {mp.nstr(abs(value.imag), digits)}i"
