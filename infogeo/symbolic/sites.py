"""One variable on its own: everything that the expansion needs follows from its cumulants."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import comb
from typing import Any

import sympy

from infogeo.errors import InputError

MEAN, FIELD = sympy.symbols("m h")
_VALUES = {"ising": (-1, 1), "binary": (0, 1), "spin1": (-1, 0, 1)}
BUILT_IN = (*_VALUES, "gaussian", "generic")
PROBE_DIGITS = 50


@dataclass(frozen=True, init=False)
class Site:
    """A kind of variable, with weight exp(h·x) in a field h.

    Parameters
    ----------
    values, weights
        The values that it takes, and their weights at zero field (1 each by default). A weight may be a
        SymPy constant.
    cgf
        Or else its cumulant generating function ψ(h): a SymPy expression in one symbol, or a function
        that builds one. It must be smooth at h = 0.
    name
        What printed formulas call it.

    Where the variance is a polynomial in the mean m, formulas come out in m. Otherwise they keep the
    cumulants κ_n as symbols, and numbers are found by solving ψ'(h) = m.

    Examples
    --------
    >>> Site([0, 1]).variance.as_poly().all_coeffs()
    [-1, 1, 0]
    >>> Site(cgf=lambda h: sympy.exp(h) - 1, name="Poisson").variance
    m
    >>> spin_one = Site([-1, 0, 1])
    """

    name: str
    cgf: sympy.Expr | None
    values: tuple[sympy.Rational, ...]
    weights: tuple[sympy.Expr, ...]

    def __init__(
        self,
        values: Iterable[Any] | None = None,
        weights: Iterable[Any] | None = None,
        *,
        cgf: sympy.Expr | Callable[[sympy.Symbol], sympy.Expr] | None = None,
        name: str = "custom",
    ) -> None:
        if (values is None) == (cgf is None) or (values is None and weights is not None):
            raise InputError("Give a Site either values (with weights if you like) or cgf, but not both.")
        points, masses = ((), ()) if values is None else _measure(values, weights)
        if cgf is None:
            cgf = sympy.log(sum(w * sympy.exp(x * FIELD) for x, w in zip(points, masses, strict=True)))
        vars(self).update(name=str(name), cgf=_function_of_field(cgf), values=points, weights=masses)

    @cached_property
    def variance(self) -> sympy.Expr | None:
        """κ_2 as a polynomial in the mean, if it is one of degree at most two."""
        if self.values:
            return sympy.expand(-sympy.prod(MEAN - x for x in self.values)) if len(self.values) == 2 else None
        if self.cgf is None:
            return None
        cumulants = self.cumulants(4)
        k1, k2, k3, k4 = (_at_zero(cumulant) for cumulant in cumulants)
        # The variance's Taylor polynomial about the mean k1, in powers of m.
        slope, bend = k3 / k2, (k4 * k2 - k3**2) / (2 * k2**3)
        coefficients = [
            _as_fraction(c) for c in (bend, slope - 2 * bend * k1, k2 - slope * k1 + bend * k1**2)
        ]
        if None in coefficients:
            return None
        taylor = sympy.Poly(coefficients, MEAN).as_expr()
        difference = _in_argument(taylor.subs(MEAN, cumulants[0]) - cumulants[1]).rewrite(sympy.exp)
        return taylor if sympy.simplify(difference) == 0 else None

    @property
    def is_two_valued(self) -> bool:
        """Whether the mean fixes the whole distribution."""
        return self.variance is not None and self.variance.coeff(MEAN, 2) == -1

    @property
    def is_evenly_three_valued(self) -> bool:
        """Whether it has three values, one halfway between the others, as spin 1 has."""
        return len(self.values) == 3 and 3 * sorted(self.values)[1] == sum(self.values)

    @property
    def is_symmetric(self) -> bool:
        """Whether x and −x weigh the same. A generic site is taken to be so."""
        if self.values:
            weight = dict(zip(self.values, self.weights, strict=True))
            return all(weight.get(-x) == weight[x] for x in weight)
        return (
            self.cgf is None
            or sympy.simplify(self.cgf.diff(FIELD) + self.cgf.diff(FIELD).subs(FIELD, -FIELD)) == 0
        )

    @cached_property
    def field(self) -> sympy.Expr | None:
        """The field that gives the mean m, where one real closed form holds over the whole range."""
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
        """H(m) = min over h of ψ(h) − h·m, where there is a closed form."""
        if len(self.values) == 2:
            chances = [(MEAN - other) / (x - other) for x, other in (self.values, self.values[::-1])]
            return -sum(p * sympy.log(p / w) for p, w in zip(chances, self.weights, strict=True))
        if self.cgf is None or self.field is None:
            return None
        return self.cgf.subs(FIELD, self.field) - MEAN * self.field

    def cumulants(self, count: int) -> list[sympy.Expr]:
        """κ_1 … κ_count as functions of the field h."""
        if self.cgf is None:
            raise InputError("A generic site has no values for its cumulants. Give them, or define a Site.")
        if not self.values:
            found = [self.cgf.diff(FIELD)]
            while len(found) < count:
                found.append(found[-1].diff(FIELD))
            return found
        tilted = {x: w * sympy.exp(x * FIELD) for x, w in zip(self.values, self.weights, strict=True)}
        total = sum(tilted.values())
        return cumulants_from_moments(
            [sum(w * x**power for x, w in tilted.items()) / total for power in range(1, count + 1)]
        )

    def __repr__(self) -> str:
        return f"Site({self.name!r}, cgf={self.cgf})"


def cumulants_from_moments(moments: Sequence[Any]) -> list[Any]:
    """κ_1, κ_2, … from ⟨x⟩, ⟨x²⟩, …"""
    found: list[Any] = []
    for n, moment in enumerate(moments):
        found.append(moment - sum(comb(n, k) * found[k] * moments[n - 1 - k] for k in range(n)))
    return found


@cache
def resolve(site: str | Site) -> Site:
    """The site that a name stands for."""
    if isinstance(site, Site):
        return site
    if site == "generic":
        generic = object.__new__(Site)
        vars(generic).update(name=site, cgf=None, values=(), weights=())
        return generic
    if site == "gaussian":
        return Site(cgf=FIELD**2 / 2, name=site)
    return Site(_VALUES[site], name=site)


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


def _measure(values: Iterable[Any], weights: Iterable[Any] | None) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    points = _rationals(values, "values")
    masses = _rationals([1] * len(points) if weights is None else weights, "weights", or_constants=True)
    if len(set(points)) != len(points) or len(points) < 2:
        raise InputError(f"A Site needs two or more values, all different, not {list(points)}.")
    if len(masses) != len(points) or min(masses) <= 0:
        raise InputError(f"A Site needs one positive weight for each of its {len(points)} values.")
    return points, masses


def _rationals(numbers: Iterable[Any], what: str, or_constants: bool = False) -> tuple[sympy.Expr, ...]:
    """Numbers as they are written, so that 0.1 is a tenth. ``or_constants`` keeps SymPy's exp(−10)."""

    def exact(number: Any) -> sympy.Expr:
        constant = isinstance(number, sympy.Expr) and number.is_comparable and not number.is_Number
        return number if constant and or_constants else sympy.Rational(Fraction(str(number)))

    try:
        return tuple(map(exact, numbers))
    except (TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"A Site's {what} must be a list of whole, decimal or rational numbers.") from None


def _function_of_field(cgf: Any) -> sympy.Expr:
    expression = cgf(FIELD) if callable(cgf) and not isinstance(cgf, sympy.Symbol) else cgf
    if not isinstance(expression, sympy.Expr) or len(expression.free_symbols) != 1:
        raise InputError(f"cgf must be a SymPy expression in exactly one symbol, not {expression!r}.")
    expression = expression.xreplace({expression.free_symbols.pop(): FIELD})
    expression = expression.xreplace(
        {x: _rationals([float(x)], "cgf")[0] for x in expression.atoms(sympy.Float)}
    )
    if not _at_zero(expression.diff(FIELD, 2)).is_positive:
        raise InputError(f"cgf must have a positive, finite second derivative at 0; {expression} has not.")
    return expression
