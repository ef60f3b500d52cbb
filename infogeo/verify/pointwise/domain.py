"""Where the variables of a formula lie, and whether two formulas agree at one point."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from typing import Any

import mpmath
import sympy

from infogeo.verify.codings import STATES, probabilities, variance
from infogeo.verify.evaluation.numeric import Numeric, is_real, shown
from infogeo.verify.evaluation.to_sympy import symbol
from infogeo.verify.language.interpreter import Scope
from infogeo.verify.language.syntax import Multiply, Node, NoValue
from infogeo.verify.verdict import Counterexample

Ranges = Mapping[str, tuple[sympy.Expr, sympy.Expr]]
Point = dict[sympy.Symbol, sympy.Rational]
DIGITS = 60
_MEAN = re.compile(r"m($|[_\[\d])")
_PAIR = re.compile(r"(C|Cinv)\[(\w+),(\w+)\]")


@dataclass(frozen=True)
class Domain:
    """The ranges that the user stated, and what the library's names mean for units of the coding ``site``.

    ``whole`` gives the variables that are whole numbers, each with its step and remainder: (2, 1) is odd.
    """

    site: str = "ising"
    stated: Ranges = field(default_factory=dict)
    zero_means: bool = False
    whole: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def range_of(self, name: str) -> tuple[sympy.Expr, sympy.Expr]:
        """The open range of a variable. A family such as ``m`` stands for each ``m[i]``."""
        if stated := self.stated.get(name, self.stated.get(name.split("[")[0])):
            return stated
        low, high = map(sympy.S, STATES[self.site])
        pair = _PAIR.fullmatch(name)
        if _MEAN.match(name):
            return low, high
        if name in ("beta", "T"):
            return sympy.S.Zero, sympy.oo
        if pair and pair[1] == "C":
            return -((high - low) ** 2) / 4, (high - low) ** 2 / 4
        if pair and pair[2] == pair[3]:
            return 4 / (high - low) ** 2, sympy.oo
        return -sympy.oo, sympy.oo

    def merged(self, equal: Mapping[str, str]) -> "Domain":
        """With each index replaced by the one that it equals. Variables that become one keep both ranges."""
        stated: dict[str, tuple[sympy.Expr, sympy.Expr]] = {}
        for variable, (low, high) in self.stated.items():
            name, *indices = re.split(r"[\[,]", variable.removesuffix("]"))
            merged = str(symbol(name, [equal.get(index, index) for index in indices]))
            before = stated.get(merged, (low, high))
            stated[merged] = max(low, before[0]), min(high, before[1])
            if stated[merged][0] >= stated[merged][1]:
                raise NoValue(f"the ranges of {merged} have no point in common")
        return replace(self, stated=stated)

    def quantity(self, name: str, sites: Sequence[Any] = ()) -> sympy.Expr:
        """The symbol for ``name[sites]``, or what it equals: C[i,i] is the variance."""
        if self.zero_means and _MEAN.match(name):
            return sympy.S.Zero
        if name == "C" and len(sites) == 2 and sites[0] == sites[1]:
            return variance(self.site, self.quantity("m", sites[:1]))
        return symbol(name, sites)

    def nearest(self, point: Point) -> Point:
        """With the whole variables rounded down."""
        steps = {variable: self.whole[variable.name] for variable in point if variable.name in self.whole}
        return point | {n: point[n] // step * step + remainder for n, (step, remainder) in steps.items()}

    def allows(self, point: Point) -> bool:
        """Whether the point is in range, and each covariance is one that units with these means can have."""
        low, high = STATES[self.site]
        for variable, value in point.items():
            least, most = self.range_of(variable.name)
            if not least < value < most:
                return False
            pair = _PAIR.fullmatch(variable.name)
            if not pair or pair[1] != "C" or self.stated.keys() & {"C", variable.name}:
                continue
            means = [self.quantity("m", [index]).xreplace(point) for index in pair.groups()[1:]]
            if all(mean.is_Rational for mean in means):
                cells = product(*(probabilities(self.site, mean) for mean in means))
                shift = value / (high - low) ** 2
                if any(p * q + sign * shift <= 0 for (p, q), sign in zip(cells, (1, -1, -1, 1), strict=True)):
                    return False
        return True


class Noisy(Numeric):
    """Keeps every value that it finds, each with a little noise.

    Without the noise, 1 − tanh(9999) would be 0 at every precision, and so would look reliable.
    """

    def __init__(self, lookup: Callable[[str, tuple[Any, ...]], Any], size: int, digits: int) -> None:
        super().__init__(lookup, size, digits)
        self.trace: list[Any] = []
        generator = random.Random(0)
        self.noise = [1 + self.mp.mpf(generator.uniform(1, 99)) / 10 ** (digits - 3) for _ in range(31)]

    def rounded(self, value: Any) -> Any:
        if isinstance(value, Fraction) and value.denominator > 1:
            return super().rounded(value) * self.noise[0]
        return super().rounded(value)

    def value(self, node: Node, scope: Scope) -> Any:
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
    lookup: Callable[..., sympy.Rational],
    size: int = 0,
    fine: bool = True,
) -> tuple[Any, Any, Any] | bool:
    """True if the sides agree, False if the point tells nothing, and otherwise their values and gap.

    Unless it is ``fine``, a gap as small as rounding is not looked into, even if both sides are as small.
    """
    traces = []
    for digits in (2 * DIGITS, 20 * DIGITS):
        numeric = Noisy(lambda name, sites: _fraction(lookup(name, sites)), size, digits)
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


def _fraction(number: sympy.Rational) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def example(
    point: Mapping[str, Any],
    values: Sequence[Any],
    labels: Sequence[str] = ("left", "right"),
    size: int | None = None,
) -> Counterexample:
    """The counterexample at which the two sides and their difference have these values."""
    left, right, gap = map(Numeric(symbol).rounded, values)
    rows = tuple(zip((*labels, "difference"), map(shown, (left, right, gap)), strict=True))
    heading = "Counterexample" if size is None else f"Counterexample: {size} site{'s' * (size > 1)}"
    # The numbers of a private context do not pickle.
    return Counterexample(dict(point), mpmath.mpmathify(left), mpmath.mpmathify(right), size, heading, rows)
