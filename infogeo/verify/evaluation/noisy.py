"""Values with a little noise, so that two precisions tell a true difference from rounding."""

import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeAlias

import sympy

from infogeo.verify.evaluation.numeric import Numeric, Rounded, Scalar, is_real, no_variables
from infogeo.verify.evaluation.to_sympy import is_singular
from infogeo.verify.language.from_sympy import as_fraction, from_sympy
from infogeo.verify.language.interpreter import Index, Scope
from infogeo.verify.language.syntax import Multiply, Node

# The values of two sides that differ, and their difference.
Gap: TypeAlias = tuple[Scalar, Scalar, Rounded]
DIGITS = 60


class Noisy(Numeric[Index]):
    """Keeps every value that it finds, each with a little noise.

    Without the noise, 1 − tanh(9999) would be 0 at every precision, and so would look reliable.
    """

    def __init__(self, lookup: Callable[[str, tuple[Index, ...]], Scalar], size: int, digits: int) -> None:
        super().__init__(lookup, size, digits)
        self.trace: list[Rounded] = []
        generator = random.Random(0)
        self.noise = [1 + self.mp.mpf(generator.uniform(1, 99)) / 10 ** (digits - 3) for _ in range(31)]

    def rounded(self, value: Scalar | float) -> Rounded:
        if isinstance(value, Fraction) and value.denominator > 1:
            return super().rounded(value) * self.noise[0]
        return super().rounded(value)

    def value(self, node: Node, scope: Scope) -> Scalar:
        try:
            value = super().value(node, scope)
        except ZeroDivisionError:
            # In a sum, J[i,i] or 1 - delta[i,i] takes a term out, whatever stands beside it.
            if not (self.size and isinstance(node, Multiply) and self.has_zero_factor(node, scope)):
                raise
            return Fraction(0)
        if not isinstance(value, Fraction):
            value *= self.noise[len(self.trace) % len(self.noise)]
            self.trace.append(value)
        return value

    def has_zero_factor(self, node: Multiply, scope: Scope) -> bool:
        for factor in node.factors:
            try:
                if self.value(factor, scope) == 0:
                    return True
            except ZeroDivisionError:
                continue
        return False


def compare_values(
    sides: Sequence[Node],
    scope: Scope,
    lookup: Callable[[str, tuple[Index, ...]], sympy.Rational],
    size: int = 0,
    fine: bool = True,
) -> Gap | bool:
    """True if the sides agree, False if the point tells nothing, and otherwise their values and gap.

    Unless it is ``fine``, a gap as small as rounding is not looked into, even if both sides are as small.
    """
    traces = []
    for digits in (2 * DIGITS, 20 * DIGITS):
        numeric = Noisy[Index](lambda name, sites: as_fraction(lookup(name, sites)), size, digits)
        try:
            left, right = (numeric.value(side, scope) for side in sides)
        except ArithmeticError:
            return False
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return left == right or (left, right, left - right)
        left, right = numeric.rounded(left), numeric.rounded(right)
        if abs(left - right) * 10 ** (digits - 20) <= abs(left) + abs(right) + (0 if fine else 1):
            return True
        if not (is_real(left) or is_real(right)):
            return False
        traces.append([*numeric.trace, left - right])
    # Rounding shrinks with the precision, and a true value does not.
    stable = [abs(fine - rough) <= abs(fine) / 1000 for rough, fine in zip(*traces, strict=False)]
    if not stable[-1]:
        return bool(abs(left - right) * 10 ** (10 * DIGITS) < 1)
    tiny = [abs(rough) * 10 ** (DIGITS // 2) < 1 for rough in traces[0]]
    return all(map(bool.__or__, stable, tiny)) and (left, right, left - right)


def value_of_number(number: sympy.Expr, digits: int) -> Scalar:
    """A Fraction, or an mpmath number if it is not rational. ``ArithmeticError`` if it is not finite."""
    if number.is_Rational:
        return as_fraction(number)
    if is_singular(number):
        raise ZeroDivisionError
    return Noisy(no_variables, 0, digits).value(from_sympy(number), {})
