"""The points at which an identity is tried.

Formulas with no branches that agree near one point agree everywhere. Roots, logarithms and absolute values
may agree on part of the domain only, so the borders between such parts are sought, and each side is tried.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice, pairwise, product

import sympy

from infogeo.symbolic.zero import lowest_terms
from infogeo.verify.evaluation.numeric import Numeric
from infogeo.verify.evaluation.to_sympy import is_rational, parts_of
from infogeo.verify.language import functions
from infogeo.verify.language.from_sympy import from_sympy
from infogeo.verify.language.syntax import Node, walk
from infogeo.verify.pointwise.domain import Point

Ends = Mapping[sympy.Symbol, tuple[sympy.Expr, sympy.Expr]]
_REACHES = (1, 1, 4, sympy.S.Half, 12, 40)
_FAR_POWERS = (1, 2, 3, 5, 9, 30)
# Limits on the search, found by trial: higher ones find smaller regions, but slow every check with a root.
_MAX_BORDER_POINTS = 80
_MAX_LINES = 60
_MAX_DEGREE = 16
_MAX_RANDOM_POINTS = 200
_MAX_RANDOM_PARTS = 6000
_MAX_DESCENTS = 8
_MAX_DESCENT_STEPS = 40
_MAX_DESCENT_PARTS = 40


def near_points(ends: Ends) -> Iterator[Point]:
    """Points of moderate size, without end. The first are round, which makes a readable counterexample."""
    generator = random.Random(0)
    for attempt in count():
        steps = 20 if attempt < 3 else 10**4 + 7
        yield {
            variable: between(low, high, _REACHES[attempt % 6], generator.randrange(1, steps), steps)
            for variable, (low, high) in ends.items()
        }


def branch_points(sides: Sequence[sympy.Expr], ends: Ends) -> Iterator[Point]:
    """Points on both sides of the borders between branches, and points far out. None if it has no branch."""
    borders = _borders(sides)
    if borders:
        yield from islice(_across(borders, ends), _MAX_BORDER_POINTS)
        yield from _far_points(ends)
        yield from _new_regions(borders, ends)
        curved = (border for border in borders if len(border.free_symbols) > 1 or not is_rational(border))
        short = (border for border in curved if len([*parts_of(border)]) <= _MAX_DESCENT_PARTS)
        for border in islice(short, _MAX_DESCENTS):
            with suppress(ArithmeticError):
                yield from _beyond(border, ends)


def between(low: sympy.Expr, high: sympy.Expr, reach: sympy.Expr, step: int, steps: int) -> sympy.Rational:
    """The point so many steps along a range. Where that has no end, ``reach`` sets the scale."""
    if low.is_infinite:
        low = -reach if high.is_infinite else high - 2 * reach
    if high.is_infinite:
        high = low + 2 * reach
    return low + (high - low) * sympy.Rational(step, steps)


def _far_points(ends: Ends) -> Iterator[Point]:
    """Each variable near one end of its range: all at the same, or each at its own."""
    generator = random.Random(1)
    for power, upward in product(_FAR_POWERS, (0, 1, 0.5, 0.5)[: 2 * len(ends)]):
        point = {}
        for variable, (low, high) in ends.items():
            size = sympy.Rational(generator.randrange(11, 99), 10) * 10**power
            end, other, sign = (high, low, 1) if generator.random() < upward else (low, high, -1)
            if end.is_infinite:
                point[variable] = (0 if other.is_infinite else other) + sign * size
            else:
                point[variable] = end - sign * min(high - low, 1) / size
        yield point


def _borders(sides: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """Expressions at whose zeros and poles a function may change its branch."""
    found = []
    for part in parts_of(*sides):
        if part.is_Pow and not part.exp.is_Integer:
            found.append(part.base)
        elif part.is_Function:
            function = functions.SPELLINGS.get(type(part).__name__, "")
            found += [part.args[0] - value for value in functions.BRANCH_POINTS.get(function, ())]
    return [border for border in dict.fromkeys(found) if border.free_symbols]


def _across(borders: list[sympy.Expr], ends: Ends) -> Iterator[Point]:
    """Along lines on which one variable moves, a point between each two neighbouring borders."""
    rational = [border for border in borders if is_rational(border)]
    moving = [variable for variable in ends if any(border.has(variable) for border in rational)]
    starts = islice(near_points(ends), 3, 4 if len(ends) == 1 else 6)
    for start, variable in islice(product(starts, moving), _MAX_LINES):
        low, high = ends[variable]
        others = {other: value for other, value in start.items() if other != variable}
        lines = (border.xreplace(others) for border in rational if border.has(variable))
        crossings = sorted({zero for line in lines for zero in _zeros(line, variable) if low < zero < high})
        for left, right in pairwise([low, *crossings, high]) if crossings else ():
            yield {**start, variable: between(left, right, sympy.S.One, 3, 7)}


def _new_regions(borders: list[sympy.Expr], ends: Ends) -> Iterator[Point]:
    """Those of many random points at which the borders have a new pattern of signs."""
    generator, seen = random.Random(2), set()
    formulas = [from_sympy(border) for border in borders]
    affordable = _MAX_RANDOM_PARTS // sum(1 for _ in walk(*formulas))
    for _ in range(min(affordable, _MAX_RANDOM_POINTS, 20 * len(ends) ** 2)):
        point = {
            variable: between(low, high, generator.choice(_REACHES), generator.randrange(1, 1009), 1009)
            for variable, (low, high) in ends.items()
        }
        with suppress(ArithmeticError):
            values = _heights(formulas, {variable.name: float(x) for variable, x in point.items()})
            if (signs := tuple(value > 0 for value in values)) not in seen:
                seen.add(signs)
                yield point


def _heights(formulas: list[Node], at: Mapping[str, float]) -> list[float]:
    numeric = Numeric[int](lambda name, sites: at[name])
    return [float(numeric.value(formula, {}).real) for formula in formulas]


def _beyond(border: sympy.Expr, ends: Ends) -> Iterator[Point]:
    """A point on the other side of a border, if Newton steps that overshoot reach one.

    So a small island, such as x^2 + y^2 < 1/10^6, is found even though no line meets it.
    """
    start, formula = next(islice(near_points(ends), 6, None)), from_sympy(border)
    moving = [variable for variable in ends if border.has(variable)]

    def height(at: dict[str, float]) -> float:
        return _heights([formula], at)[0]

    at = {variable.name: float(start[variable]) for variable in moving}
    first = value = height(at)
    for _ in range(_MAX_DESCENT_STEPS):
        steps = {name: 1e-9 * (1 + abs(x)) for name, x in at.items()}
        slopes = {x: (height({**at, x: at[x] + step}) - value) / step for x, step in steps.items()}
        length = 1.5 * value / sum(slope**2 for slope in slopes.values())
        at = {name: x - length * slopes[name] for name, x in at.items()}
        if not all(float(ends[each][0]) < at[each.name] < float(ends[each][1]) for each in moving):
            return
        value = height(at)
        if value * first < 0:
            point = {each: sympy.Rational(f"{at[each.name]:.12g}") for each in moving}
            if all(ends[each][0] < x < ends[each][1] for each, x in point.items()):
                yield start | point
            return


def _zeros(function: sympy.Expr, variable: sympy.Symbol) -> Iterator[sympy.Rational]:
    """The real zeros and poles of a rational function, each exactly or very nearly."""
    if function.has(sympy.zoo, sympy.nan):
        return
    for part in lowest_terms(function) or ():
        polynomial = sympy.Poly(part, variable, domain=sympy.QQ)
        if 0 < polynomial.degree() <= _MAX_DEGREE:
            for factor, _ in polynomial.factor_list()[1]:
                if factor.degree() == 1:
                    yield -factor.nth(0) / factor.nth(1)
                else:
                    intervals = factor.intervals(eps=sympy.Rational(1, 10**20), sqf=True, fast=True)
                    yield from (low for low, _ in intervals)
