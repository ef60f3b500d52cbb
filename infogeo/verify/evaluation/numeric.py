"""The value of a formula at one point: exactly while it is rational, and otherwise to many digits."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import mpmath

from infogeo.exact.precise import context
from infogeo.verify.language import functions
from infogeo.verify.language.interpreter import Interpreter, Scope, compare
from infogeo.verify.language.syntax import Call, Name, Power, Sum

_MAX_EXPONENT = 10**9
_MAX_EXACT_BITS = 60_000


class Numeric(Interpreter[Any]):
    """Evaluates on ``size`` sites, and raises ``ArithmeticError`` where there is no value.

    A value is a Fraction, or a number of an mpmath context that works to ``digits`` digits.
    """

    def __init__(
        self, lookup: Callable[[str, tuple[Any, ...]], Any], size: int = 0, digits: int = 50
    ) -> None:
        super().__init__()
        self.lookup, self.size, self.mp = lookup, size, context(digits)

    def rounded(self, value: Any) -> Any:
        if isinstance(value, Fraction):
            return self.mp.mpf(value.numerator) / value.denominator
        return self.mp.convert(value)

    def number(self, value: Fraction) -> Any:
        return value

    def quantity(self, node: Name, sites: tuple[Any, ...]) -> Any:
        value = self.lookup(node.name, sites)
        return value if isinstance(value, Fraction) else self.rounded(value)

    def add(self, terms: Sequence[Any]) -> Any:
        if all(isinstance(term, Fraction) for term in terms):
            return self.shortened(sum(terms, Fraction(0)))
        return self.mp.fsum(map(self.rounded, terms))

    def multiply(self, factors: Sequence[Any]) -> Any:
        if all(isinstance(factor, Fraction) for factor in factors):
            return self.shortened(math.prod(factors, start=Fraction(1)))
        return self.mp.fprod(map(self.rounded, factors))

    def shortened(self, value: Fraction) -> Any:
        return value if _bits(value) <= _MAX_EXACT_BITS else self.rounded(value)

    def power(self, node: Power, base: Any, exponent: Any) -> Any:
        whole = isinstance(exponent, Fraction) and exponent.denominator == 1
        if whole and isinstance(base, Fraction) and _bits(base) * abs(exponent) <= _MAX_EXACT_BITS:
            return base**exponent
        base, exponent = self.rounded(base), int(exponent) if whole else self.rounded(exponent)
        if abs(exponent) * (1 + abs(self.mp.mag(base or 1))) > _MAX_EXPONENT:
            raise OverflowError
        return self.finite(base**exponent)

    def call(self, node: Call, argument: Any) -> Any:
        if node.function == "abs":
            return abs(argument)
        argument = self.rounded(argument)
        if node.function in functions.GROWING and abs(argument) > _MAX_EXPONENT:
            raise OverflowError
        return self.finite(functions.apply(self.mp, node.function, argument))

    def sum(self, node: Sum, scope: Scope) -> Any:
        bound = node.binds(scope)
        choices = product(range(self.size), repeat=len(bound))
        return self.add(
            [
                self.value(node.body, inner)
                for inner in ({**scope, **dict(zip(bound, sites, strict=True))} for sites in choices)
                if all(compare(test.kind, *map(inner.get, test.indices)) for test in node.conditions)
            ]
        )

    def finite(self, value: Any) -> Any:
        if not self.mp.isfinite(value):
            raise ZeroDivisionError
        return value.real if is_real(value) else value


def _bits(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def is_real(value: Any) -> bool:
    """Whether the imaginary part is no more than rounding."""
    return not value.imag or abs(value.imag) * 10 ** (value.context.dps * 3 // 4) < abs(value)


def shown(value: Any, digits: int = 6) -> str:
    """A real or complex number, briefly."""
    if is_real(value):
        return mpmath.nstr(value.real, digits)
    parts = value.real if abs(value.real) * 10**30 > abs(value) else 0, abs(value.imag)
    real, imaginary = (mpmath.nstr(part, digits) for part in parts)
    return f"{real} {'+-'[value.imag < 0]} {imaginary}i"
