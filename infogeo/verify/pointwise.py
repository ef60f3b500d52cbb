"""Comparing two formulas without sums: first at points, to find a counterexample, and then by algebra."""

import random
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy
from mpmath import mp

from infogeo.errors import InputError
from infogeo.verify.from_sympy import from_sympy
from infogeo.verify.numeric import Numeric, is_real, shown
from infogeo.verify.proof import proves_zero
from infogeo.verify.syntax import Node, is_partial, walk
from infogeo.verify.to_sympy import as_text, is_rational
from infogeo.verify.verdict import Counterexample, Verdict

Ranges = Mapping[str, tuple[Any, Any]]
POINTS = 60
DIGITS = 60
_MEAN = re.compile(r"m($|[_\[\d])")
_POINTS_BEFORE_PROOF = 6


def range_of(name: str, ranges: Ranges) -> tuple[Any, Any]:
    """The stated range of a variable or its family, such as ``m`` for ``m[i]``. Means lie in (−1, 1)."""
    unstated = (-sympy.S.One, sympy.S.One) if _MEAN.match(name) else (-sympy.oo, sympy.oo)
    return ranges.get(name, ranges.get(name.split("[")[0], unstated))


def compare_at_points(claim: str, left: Any, right: Any, ranges: Ranges) -> Verdict:
    """The verdict on ``left = right``, two SymPy expressions in real symbols with different names."""
    symbols = sorted(left.free_symbols | right.free_symbols, key=str)
    ends = {symbol: range_of(symbol.name, ranges) for symbol in symbols}
    rational = is_rational(left) and is_rational(right)
    sides = () if rational else (from_sympy(left, {}), from_sympy(right, {}))
    generator, agreed = random.Random(0), 0
    for attempt in range(8 * POINTS):
        point = {symbol: _draw(generator, *ends[symbol], attempt) for symbol in symbols}
        outcome = _exactly(point, left, right) if rational else _at(point, sides)
        if isinstance(outcome, Counterexample):
            return _refutation(claim, outcome, None if rational else left - right, ends)
        agreed += outcome
        if (
            outcome
            and agreed == (1 if rational else _POINTS_BEFORE_PROOF)
            and proves_zero(left - right, ends)
        ):
            proviso = ", wherever its roots and logarithms are real" * any(map(is_partial, walk(*sides)))
            return Verdict(claim, "proved", "by exact algebra" + proviso)
        if agreed == POINTS:
            points = f"at {POINTS} points " * bool(symbols)
            precision = "in exact arithmetic" if rational else f"to {DIGITS} digits"
            return Verdict(claim, "consistent", f"{points}{precision}, but not proved")
    raise InputError("the two sides are almost nowhere both real and finite; give the variables a domain")


def _draw(generator: random.Random, low: Any, high: Any, attempt: int) -> Fraction:
    """A point of the range. The first are round numbers, which make a readable counterexample."""
    reach = (1, 1, 4, sympy.S.Half, 12, 40)[attempt % 6]
    if low.is_infinite:
        low = -reach if high.is_infinite else high - 2 * reach
    if high.is_infinite:
        high = low + 2 * reach
    steps = 20 if attempt < 3 else 10**4 + 7
    value = low + (high - low) * sympy.Rational(generator.randrange(1, steps), steps)
    return Fraction(int(value.p), int(value.q))


def _at(point: dict[Any, Fraction], sides: tuple[Node, ...]) -> Counterexample | bool:
    """True if the sides agree, False if the point tells nothing, and otherwise the counterexample."""
    gaps, named = [], {str(symbol): value for symbol, value in point.items()}
    for digits in (2 * DIGITS, 20 * DIGITS):
        with mp.workdps(digits):
            numeric = Numeric(lambda name, sites: named[name])
            try:
                left, right = (numeric.value(side, {}) for side in sides)
            except ArithmeticError:
                return False
            if abs(left - right) <= mp.mpf(10) ** (20 - digits) * (abs(left) + abs(right)):
                return True
            if not (is_real(left) or is_real(right)):
                return False
            gaps.append(left - right)
    # Rounding shrinks with the precision, and a true difference does not.
    if abs(gaps[1]) < mp.mpf(10) ** (-10 * DIGITS):
        return True
    if abs(gaps[0] - gaps[1]) > abs(gaps[1]) / 1000:
        return False
    return _counterexample(point, left, right, gaps[1])


def _exactly(point: dict[Any, Fraction], left: Any, right: Any) -> Counterexample | bool:
    numbers = {symbol: sympy.S(value) for symbol, value in point.items()}
    values = left.xreplace(numbers), right.xreplace(numbers)
    if not all(value.is_Rational for value in values):
        return False
    if values[0] == values[1]:
        return True
    return _counterexample(point, *(mp.mpf(value.p) / value.q for value in (*values, values[0] - values[1])))


def _counterexample(point: dict[Any, Fraction], left: Any, right: Any, gap: Any) -> Counterexample:
    rows = ("left", shown(left)), ("right", shown(right)), ("difference", shown(gap))
    return Counterexample(
        {str(symbol): value for symbol, value in point.items()}, left, right, comparison=rows
    )


def _refutation(claim: str, found: Counterexample, gap: Any, ends: Mapping[Any, Any]) -> Verdict:
    slips = []
    if not (is_real(found.claimed) and is_real(found.right)):
        slips.append(f"The {'right' if is_real(found.claimed) else 'left'} side is not real at this point.")
    if gap is not None and proves_zero(gap, ends):
        slips.append("The identity holds where every root and logarithm is real: state that domain.")
    return Verdict(claim, "refuted", "by a counterexample", slips=tuple(slips), counterexample=found)


def statement_of(left: Any, right: Any, ranges: Ranges) -> str:
    """An identity in brief, with the ranges of its variables."""
    sides = [text if len(text := as_text(side)) <= 60 else text[:57] + "..." for side in (left, right)]
    names = sorted(symbol.name for symbol in left.free_symbols | right.free_symbols)
    limits = [
        f"{low} < {name} < {high}"
        for name in names
        for low, high in [range_of(name, ranges)]
        if low.is_finite or high.is_finite
    ]
    return " = ".join(sides) + f" for {', '.join(limits)}" * bool(limits)
