"""The value of a formula at one point: exactly while it is rational, and otherwise to many digits."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import TypeAlias

import mpmath

from infogeo.exact.precise import context
from infogeo.verify.language import functions
from infogeo.verify.language.interpreter import RELATIONS, Index, Interpreter, Scope
from infogeo.verify.language.syntax import Call, Name, Raise, SiteSum

# Beyond these, one operation can take seconds.
_MAX_EXPONENT = 10**9
_MAX_EXACT_BITS = 60_000


# mpmath's real and complex numbers. Each precision has its own classes of them.
Rounded: TypeAlias = mpmath.mpf | mpmath.mpc
Scalar: TypeAlias = Fraction | Rounded


class Precision:
    """Exact on Fractions while they are short, and otherwise to ``digits`` digits."""

    def __init__(self, digits: int = 50) -> None:
        super().__init__()
        self.mp = context(digits)

    def rounded(self, value: Scalar | float) -> Rounded:
        if isinstance(value, Fraction):
            return self.mp.mpf(value.numerator) / value.denominator
        return self.mp.convert(value)

    def add(self, terms: Sequence[Scalar]) -> Scalar:
        if all(isinstance(term, Fraction) for term in terms):
            return self.shortened(sum(terms, Fraction(0)))
        return self.mp.fsum(map(self.rounded, terms))

    def multiply(self, factors: Sequence[Scalar]) -> Scalar:
        if all(isinstance(factor, Fraction) for factor in factors):
            return self.shortened(math.prod(factors, start=Fraction(1)))
        return self.mp.fprod(map(self.rounded, factors))

    def shortened(self, value: Fraction) -> Scalar:
        return value if _bits(value) <= _MAX_EXACT_BITS else self.rounded(value)


class Numeric(Precision, Interpreter[Scalar, Index]):
    """Evaluates on ``size`` sites, and raises ``ArithmeticError`` where there is no value."""

    def __init__(
        self, lookup: Callable[[str, tuple[Index, ...]], Scalar | float], size: int = 0, digits: int = 50
    ) -> None:
        super().__init__(digits)
        self.lookup, self.size = lookup, size

    def number(self, value: Fraction) -> Scalar:
        return value

    def quantity(self, node: Name, sites: tuple[Index, ...]) -> Scalar:
        value = self.lookup(node.name, sites)
        return value if isinstance(value, Fraction) else self.rounded(value)

    def power(self, node: Raise, base: Scalar, exponent: Scalar) -> Scalar:
        whole = isinstance(exponent, Fraction) and exponent.denominator == 1
        if whole and isinstance(base, Fraction) and _bits(base) * abs(exponent) <= _MAX_EXACT_BITS:
            return base**exponent
        base, exponent = on_axis(self.rounded(base)), int(exponent) if whole else self.rounded(exponent)
        if abs(exponent) * (1 + abs(self.mp.mag(base or 1))) > _MAX_EXPONENT:
            raise OverflowError
        return self.finite(base**exponent)

    def call(self, node: Call, argument: Scalar) -> Scalar:
        if node.function == "abs":
            return abs(argument)
        argument = on_axis(self.rounded(argument))
        if node.function in functions.GROWING and abs(argument) > _MAX_EXPONENT:
            raise OverflowError
        return self.finite(functions.apply(self.mp, node.function, argument))

    def sum(self, node: SiteSum, scope: Scope) -> Scalar:
        bound = node.binds(scope)
        choices = product(range(self.size), repeat=len(bound))
        return self.add(
            [
                self.value(node.body, inner)
                for inner in ({**scope, **dict(zip(bound, sites, strict=True))} for sites in choices)
                if all(RELATIONS[test.kind](*map(inner.get, test.indices)) for test in node.conditions)
            ]
        )

    def finite(self, value: Rounded) -> Rounded:
        if not self.mp.isfinite(value):
            raise ZeroDivisionError
        return value.real if is_real(value) else value


def no_variables(name: str, sites: tuple[int, ...]) -> Scalar:
    """The lookup for a formula that is a number."""
    raise KeyError(name)


def on_axis(value: Rounded) -> Rounded:
    """Without a part that is only rounding, whose sign would choose the side of a branch cut."""
    if is_real(value):
        return value.real
    return value - value.real if is_real(value * 1j) else value


def _bits(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def is_real(value: Rounded) -> bool:
    """Whether the imaginary part is no more than rounding."""
    return not value.imag or abs(value.imag) * 10 ** (value.context.dps * 3 // 4) < abs(value)


def shown(value: Rounded, digits: int = 6) -> str:
    """A real or complex number, briefly."""
    if is_real(value):
        return mpmath.nstr(value.real, digits)
    parts = value.real if abs(value.real) * 10**30 > abs(value) else 0, abs(value.imag)
    real, imaginary = (mpmath.nstr(part, digits) for part in parts)
    return f"{real} {'-' if value.imag < 0 else '+'} {imaginary}i"
