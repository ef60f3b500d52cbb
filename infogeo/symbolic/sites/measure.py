"""The measure of one real statistic: everything that the expansion needs follows from its cumulants."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import comb

import sympy

from infogeo.errors import InputError

MEAN, FIELD = sympy.symbols("m h")
PROBE_DIGITS = 50  # More than any comparison below asks for, which is 40.


@dataclass(frozen=True)
class Measure:
    """A log-partition function, with the values and weights behind it if known. See ``Site`` for the rest."""

    cgf: sympy.Expr | None
    values: tuple[sympy.Rational, ...] = ()
    weights: tuple[sympy.Expr, ...] = ()

    @staticmethod
    def of(
        values: Iterable[object] | None, weights: Iterable[object] | None = None, cgf: object = None
    ) -> Measure:
        """Check what a user gave."""
        if (values is None) == (cgf is None) or (values is None and weights is not None):
            raise InputError("Give a Site either values (with weights if you like) or cgf, but not both.")
        if values is None:
            return Measure(_function_of_field(cgf))
        points = _rationals(values, "values")
        masses = _rationals([1] * len(points) if weights is None else weights, "weights", or_constants=True)
        if len(set(points)) != len(points) or len(points) < 2:
            raise InputError(f"A Site needs two or more values, all different, not {list(points)}.")
        if len(masses) != len(points) or min(masses) <= 0:
            raise InputError(f"A Site needs one positive weight for each of its {len(points)} values.")
        partition = sum(w * sympy.exp(x * FIELD) for x, w in zip(points, masses, strict=True))
        return Measure(sympy.log(partition), points, masses)

    @cached_property
    def variance(self) -> sympy.Expr | None:
        if self.values:
            return sympy.expand(-sympy.prod(MEAN - x for x in self.values)) if len(self.values) == 2 else None
        if self.cgf is None:
            return None
        cumulants = self.cumulants(4)
        k1, k2, k3, k4 = (_at_zero(cumulant) for cumulant in cumulants)
        # The variance's Taylor polynomial about the mean k1, in powers of m.
        slope, bend = k3 / k2, (k4 * k2 - k3**2) / (2 * k2**3)
        coefficients = list(map(_as_fraction, (bend, slope - 2 * bend * k1, k2 - slope * k1 + bend * k1**2)))
        if None in coefficients:
            return None
        taylor = sympy.Poly(coefficients, MEAN).as_expr()
        difference = _in_argument(taylor.subs(MEAN, cumulants[0]) - cumulants[1]).rewrite(sympy.exp)
        return taylor if sympy.simplify(difference) == 0 else None

    @property
    def is_two_valued(self) -> bool:
        return self.variance is not None and self.variance.coeff(MEAN, 2) == -1

    @property
    def is_evenly_three_valued(self) -> bool:
        return len(self.values) == 3 and 3 * sorted(self.values)[1] == sum(self.values)

    @property
    def is_symmetric(self) -> bool:
        if self.values:
            weight = dict(zip(self.values, self.weights, strict=True))
            return all(weight.get(-x) == weight[x] for x in weight)
        if self.cgf is None:
            return True
        mean = self.cgf.diff(FIELD)
        return sympy.simplify(mean + mean.subs(FIELD, -FIELD)) == 0

    @cached_property
    def field(self) -> sympy.Expr | None:
        if self.cgf is None:
            return None
        if not self.values:
            return _inverse(self.cumulants(1)[0])
        # The mean is m where Σ w (x − m) exp(h x) = 0, which is linear or quadratic in exp(h·spacing).
        values = sorted(self.values)
        c, *middle, a = (w * (x - MEAN) for x, w in sorted(zip(self.values, self.weights, strict=True)))
        if not middle:
            return sympy.log(-c / a) / (values[1] - values[0])
        if self.is_evenly_three_valued:
            root = sympy.sqrt(sympy.expand(middle[0] ** 2 - 4 * a * c))
            return sympy.log((root - middle[0]) / (2 * a)) / (values[1] - values[0])
        return None

    @cached_property
    def entropy(self) -> sympy.Expr | None:
        if len(self.values) == 2:
            chances = [(MEAN - other) / (x - other) for x, other in (self.values, self.values[::-1])]
            return -sum(p * sympy.log(p / w) for p, w in zip(chances, self.weights, strict=True))
        if self.cgf is None or self.field is None:
            return None
        return self.cgf.subs(FIELD, self.field) - MEAN * self.field

    def cumulants(self, count: int) -> list[sympy.Expr]:
        if self.cgf is None:
            raise InputError("A generic site has no values for its cumulants. Give them, or define a Site.")
        if not self.values:
            found = [self.cgf.diff(FIELD)]
            while len(found) < count:
                found.append(found[-1].diff(FIELD))
            return found
        tilted = {x: w * sympy.exp(x * FIELD) for x, w in zip(self.values, self.weights, strict=True)}
        total = sum(tilted.values())
        moments = [sum(w * x**power for x, w in tilted.items()) / total for power in range(1, count + 1)]
        return cumulants_from_moments(moments)


def cumulants_from_moments(moments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """κ_1, κ_2, … from ⟨x⟩, ⟨x²⟩, …"""
    found: list[sympy.Expr] = []
    for n, moment in enumerate(moments):
        found.append(moment - sum(comb(n, k) * found[k] * moments[n - 1 - k] for k in range(n)))
    return found


def _at_zero(expression: sympy.Expr) -> sympy.Expr:
    value = expression.subs(FIELD, 0)
    return value if value.is_finite else sympy.limit(expression, FIELD, 0)


def _as_fraction(number: sympy.Expr) -> sympy.Rational | None:
    """The fraction that a constant appears to be. Simplifying it instead may never end."""
    if number.is_Rational:
        return number
    value = number.evalf(PROBE_DIGITS)
    if not value.is_Number or not value.is_finite:
        return None
    guess = sympy.Rational(value).limit_denominator(10**12)
    return guess if abs(value - guess) < 1e-40 else None


def _linear_arguments(expression: sympy.Expr) -> list[sympy.Expr]:
    """The functions' arguments a·h + b, from the smallest |a| up, or else h itself."""
    arguments = (part for function in expression.atoms(sympy.Function) for part in function.args)
    linear = [part for part in arguments if part.has(FIELD) and part.diff(FIELD).is_number]
    return sorted(sympy.ordered(linear), key=lambda part: abs(part.diff(FIELD))) or [FIELD]


def _in_argument(expression: sympy.Expr) -> sympy.Expr:
    """With h standing for the first of those. SymPy would take exp(255 h) for a polynomial of degree 255."""
    argument = _linear_arguments(expression)[0]
    return expression.subs(FIELD, (FIELD - argument.subs(FIELD, 0)) / argument.diff(FIELD))


def _inverse(mean: sympy.Expr) -> sympy.Expr | None:
    """The solution of mean(h) = m that is right, and real in every part, at all the probes in the domain."""
    argument, *others = _linear_arguments(mean)
    if any(abs(other.diff(FIELD) / argument.diff(FIELD)) not in (1, 2) for other in others):
        return None  # Beyond a quadratic, SymPy searches for minutes and finds complex radicals at best.
    try:
        solved = sympy.solve(_in_argument(mean) - MEAN, FIELD, simplify=False, check=False, quartics=False)
        roots = [(root - argument.subs(FIELD, 0)) / argument.diff(FIELD) for root in solved]
    except NotImplementedError:
        return None
    probes, unit = [], 1 / abs(argument.diff(FIELD))
    for sign in (1, -1):
        last = mean.subs(FIELD, -sign * unit / 2**30).evalf(PROBE_DIGITS)
        for field in (sign * unit * sympy.Integer(2) ** power for power in range(-24, 4, 2)):
            value = mean.subs(FIELD, field).evalf(PROBE_DIGITS)
            # Past the end of the domain the mean turns complex or falls back. Or else it saturates.
            if not value.is_real or not sign * (value - last) > 1e-25 * abs(value):
                break
            probes.append((field, last := value))

    def holds(root: sympy.Expr, field: sympy.Expr, value: sympy.Expr) -> bool:
        parts = [part.subs(MEAN, value).evalf(PROBE_DIGITS) for part in sympy.postorder_traversal(root)]
        return all(part.is_real for part in parts) and bool(abs(parts[-1] / field - 1) < 1e-12)

    return next((root for root in roots if probes and all(holds(root, *probe) for probe in probes)), None)


def _rationals(numbers: Iterable[object], what: str, or_constants: bool = False) -> tuple[sympy.Expr, ...]:
    """Numbers as they are written, so that 0.1 is a tenth. ``or_constants`` keeps SymPy's exp(−10)."""

    def exact(number: object) -> sympy.Expr:
        if or_constants and isinstance(number, sympy.Expr) and number.is_comparable and not number.is_Number:
            return number
        return sympy.Rational(Fraction(str(number)))

    try:
        return tuple(map(exact, numbers))
    except (TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"A Site's {what} must be a list of whole, decimal or rational numbers.") from None


def _function_of_field(cgf: object) -> sympy.Expr:
    expression = cgf(FIELD) if callable(cgf) and not isinstance(cgf, sympy.Symbol) else cgf
    if not isinstance(expression, sympy.Expr) or len(expression.free_symbols) != 1:
        raise InputError(f"cgf must be a SymPy expression in exactly one symbol, not {expression!r}.")
    exact = {x: _rationals([float(x)], "cgf")[0] for x in expression.atoms(sympy.Float)}
    expression = expression.xreplace({expression.free_symbols.pop(): FIELD}).xreplace(exact)
    if not _at_zero(expression.diff(FIELD, 2)).is_positive:
        raise InputError(f"cgf must have a positive, finite second derivative at 0; {expression} has not.")
    return expression
