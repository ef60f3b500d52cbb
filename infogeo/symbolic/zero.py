"""Proving that an expression is zero, by exact algebra in a bounded number of steps.

Hyperbolic functions become exponentials, and their inverses logarithms. Each exponential, logarithm and
square root then becomes an indeterminate, and the numerator of the resulting fraction must vanish, given
the squares of the roots. Every rule is valid wherever the roots and logarithms are real.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import lru_cache, reduce

import sympy
from mpmath.ctx_iv import MPIntervalContext, ivmpf
from sympy import Expr, Symbol
from sympy.external.gmpy import MPQ
from sympy.polys.rings import PolyElement, ring

# Each level of nested functions triples the time that SymPy spends on assumptions. Deeper ones stay opaque.
MAX_NESTING = 4
# Limits on the work, found by trial: higher ones prove larger identities, but take longer to give up.
_MAX_PRODUCTS = 1_000_000
_MAX_OPERATIONS = 100_000
_MAX_FACTORED_TERMS = 400
_MAX_FACTORED_DEGREE = 40
_MAX_POWER = 400
_MAX_INDETERMINATES = 150
_INTERVALS = MPIntervalContext()
# A factor in each number inside a function. Without it SymPy would evaluate the function at mpmath's global
# precision, which other threads may be using.
_ONE = sympy.Dummy(positive=True)
_POSITIVE, _ANY = (0, sympy.oo), (-sympy.oo, sympy.oo)
# Functions are known by name, so that a stand-in for one of SymPy's counts as that function.
_BY_NAME = {**vars(sympy.functions), "abs": sympy.Abs, "log1p": lambda x: sympy.log(1 + x)}
_IN_EXP_AND_LOG = {
    sympy.tanh: lambda x: (sympy.exp(2 * x) - 1) / (sympy.exp(2 * x) + 1),
    sympy.coth: lambda x: (sympy.exp(2 * x) + 1) / (sympy.exp(2 * x) - 1),
    sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
    sympy.sech: lambda x: 2 / (sympy.exp(x) + sympy.exp(-x)),
    sympy.csch: lambda x: 2 / (sympy.exp(x) - sympy.exp(-x)),
    sympy.atanh: lambda x: sympy.log((1 + x) / (1 - x)) / 2,
    sympy.acoth: lambda x: sympy.log((x + 1) / (x - 1)) / 2,
    sympy.asinh: lambda x: sympy.log(x + sympy.sqrt(x**2 + 1)),
    sympy.acosh: lambda x: sympy.log(x + sympy.sqrt(x**2 - 1)),
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
}
# A numerator, and the powers of the denominator's factors: with these no greatest common divisor is needed.
Quotient = tuple[PolyElement, Counter[PolyElement]]
Product = tuple[MPQ, Counter[PolyElement]]
Ends = tuple[Expr | int, Expr | int]


class _GaveUp(Exception):
    pass


class _OutOfIndeterminates(Exception):
    pass


def proved_equal(
    safe: Expr, plain: Expr, *cases: Mapping[Symbol, Expr], ranges: Mapping[Symbol, Ends] | None = None
) -> Expr:
    """``safe``, once it is shown to equal ``plain`` after each substitution in ``cases``, if there are any.

    >>> x, y = sympy.Symbol("x", real=True), sympy.Symbol("y", nonnegative=True)
    >>> proved_equal(sympy.Max(x, 0), (x + abs(x)) / 2, {x: y}, {x: -y})
    Max(0, x)
    """
    if not all(proves_zero((safe - plain).subs(case), ranges) for case in cases or [{}]):
        raise ArithmeticError(f"{safe} was not shown to equal {plain}.")
    return safe


def proves_zero(expression: Expr, ranges: Mapping[Symbol, Ends] | None = None) -> bool:
    """Whether the expression was shown to be zero where its symbols lie in their ranges.

    A symbol without a range is real, and not negative if it was declared so. False means only that no
    proof was found.

    >>> x = sympy.Symbol("x", real=True)
    >>> proves_zero(sympy.tanh(2 * sympy.atanh(x)) - 2 * x / (1 + x**2))
    True
    >>> proves_zero(sympy.sqrt(x**2) - x), proves_zero(sympy.sqrt(x**2) - x, {x: (0, 1)})
    (False, True)
    """
    with suppress(_GaveUp):
        rewritten = _in_exp_and_log(expression)
        # How many indeterminates the logarithms need is known only once their arguments are factored.
        for spare in (4, 16, 64):
            with suppress(_OutOfIndeterminates):
                count = len(rewritten.free_symbols) + len(rewritten.atoms(sympy.exp)) + spare
                return _Algebra(rewritten, ranges or {}, min(count, _MAX_INDETERMINATES)).vanishes(rewritten)
    return False


def lowest_terms(expression: Expr) -> tuple[Expr, Expr] | None:
    """The numerator and denominator of a rational function, or None if that is not quick to find.

    SymPy's ``cancel`` can take minutes on a sum of fractions in five variables.
    """
    with suppress(_GaveUp):
        algebra = _Algebra(expression, {}, len(expression.free_symbols) + 1)
        numerator, denominator = algebra.quotient(expression)
        below = algebra.ring.one
        for factor in denominator.elements():
            divided, remainder = numerator.div(factor)
            numerator, below = (numerator, below * factor) if remainder else (divided, below)
        symbols = [*algebra.positions, *algebra.ring.symbols[len(algebra.positions) :]]
        return numerator.as_expr(*symbols), below.as_expr(*symbols)
    return None


@lru_cache(maxsize=1 << 14)
def nesting(expression: sympy.Expr) -> int:
    """How deep its functions and roots lie within each other."""
    counts = expression.is_Function or (expression.is_Pow and not expression.exp.is_Integer)
    return int(counts) + max(map(nesting, expression.args), default=0)


def _in_exp_and_log(expression: Expr) -> Expr:
    done: dict[Expr, tuple[Expr, int]] = {}

    def rewritten(part: Expr) -> tuple[Expr, int]:
        if part not in done and part.is_Function and nesting(part) > MAX_NESTING:
            done[part] = sympy.Dummy(), 1
        elif part.args and part not in done:
            arguments, sizes = zip(*map(rewritten, part.args), strict=True)
            function = _BY_NAME.get(type(part).__name__, part.func)
            if part.is_Function and len(arguments) == 1 and arguments[0].is_number:
                arguments = (arguments[0] * _ONE,)
            size = 1 + sum(sizes) * (2 if function in _IN_EXP_AND_LOG else 1)
            if size > _MAX_OPERATIONS:
                raise _GaveUp
            if function in _IN_EXP_AND_LOG or function is sympy.exp:
                rule = _IN_EXP_AND_LOG.get(function, sympy.exp)
                done[part] = _split_exponentials(rule, arguments[0]), size
            else:
                done[part] = function(*arguments), size
        return done.get(part, (part, 1))

    return rewritten(expression)[0]


def _split_exponentials(rule: Callable[[Expr], Expr], argument: Expr) -> Expr:
    """Apply a rule with exp(a + b) as exp(a) exp(b), so that SymPy turns exp(c log u) into u^c."""
    x = sympy.Dummy()
    template = rule(x)
    terms = _terms(argument) if template.has(sympy.exp) else []
    terms = [term * _ONE if term.is_number else term for term in terms]
    powers = template.atoms(sympy.exp)
    products = {power: sympy.Mul(*(sympy.exp(power.exp / x * term) for term in terms)) for power in powers}
    return template.xreplace({**products, x: argument})


def _terms(expression: Expr) -> list[Expr]:
    """The terms of an expression with products of sums multiplied out, but nothing inside them changed."""
    if expression.is_Add:
        return [term for part in expression.args for term in _terms(part)]
    terms = [sympy.S.One]
    for factor in sympy.Mul.make_args(expression):
        parts = _terms(factor) if factor.is_Add else [factor]
        if len(terms) * len(parts) > _MAX_FACTORED_TERMS:
            return [expression]
        terms = [term * part for term in terms for part in parts]
    return terms


class _Algebra:
    """Fractions of polynomials in the symbols, exponentials, roots and logarithms of one expression."""

    def __init__(self, expression: Expr, ranges: Mapping[Symbol, Ends], count: int) -> None:
        self.ring = ring([f"x{n}" for n in range(count)], sympy.QQ)[0]
        self.ranges, self.products = ranges, 0
        # exp(x/2) and exp(x/3) are both powers of exp(x/6).
        self.divisions: dict[Expr, int] = defaultdict(lambda: 1)
        for power in expression.atoms(sympy.exp):
            rate, variable = power.exp.as_coeff_Mul()
            self.divisions[variable] = math.lcm(self.divisions[variable], rate.q)
        self.positions: dict[Hashable, int] = {}
        self.intervals: list[ivmpf] = []
        self.squares: dict[int, PolyElement] = {}
        self.exponents: dict[PolyElement, Expr] = {}
        self.logarithms: dict[int, PolyElement] = {}
        self.known: dict[Expr, Quotient] = {}

    def vanishes(self, expression: Expr) -> bool:
        """Whether the numerator is zero, if need be by multiplying the arguments of logarithms together."""
        groups: dict[tuple[int, ...], dict[int, MPQ]] = defaultdict(dict)
        for monomial, coefficient in self.quotient(expression)[0].items():
            logarithms = [n for n in self.logarithms if monomial[n]]
            if len(logarithms) != 1 or monomial[logarithms[0]] > 1:
                return False
            n = logarithms[0]
            groups[(*monomial[:n], 0, *monomial[n + 1 :])][n] = coefficient
        return all(map(self.logarithms_cancel, groups.values()))

    def logarithms_cancel(self, weights: dict[int, MPQ]) -> bool:
        unit = min(map(abs, weights.values()))
        unit /= math.lcm(*(int((weight / unit).denominator) for weight in weights.values()))
        above = below = self.ring.one
        for n, weight in weights.items():
            power = self.raised(self.logarithms[n], abs(int(weight / unit)))
            if weight > 0:
                above = self.times(above, power)
            else:
                below = self.times(below, power)
        return above in (below, -below)

    def indeterminate(
        self, key: Hashable, ends: Ends = _ANY, square: PolyElement | None = None
    ) -> PolyElement:
        if key not in self.positions:
            if len(self.positions) == self.ring.ngens:
                raise _OutOfIndeterminates
            if square is not None:
                self.squares[len(self.positions)] = square
            self.positions[key] = len(self.positions)
            self.intervals.append(_INTERVALS.mpf([_enclosure(ends[0]).a, _enclosure(ends[1]).b]))
        return self.ring.gens[self.positions[key]]

    def times(self, left: PolyElement, right: PolyElement) -> PolyElement:
        self.products += len(left) * len(right) + 1
        if self.products > _MAX_PRODUCTS:
            raise _GaveUp
        product = left * right
        for n, square in reversed(self.squares.items()):
            high = {m: c for m, c in product.items() if m[n] > 1}
            if high:
                lowered = self.ring({(*m[:n], m[n] - 2, *m[n + 1 :]): c for m, c in high.items()})
                product = product - self.ring(high) + self.times(lowered, square)
        return product

    def raised(self, base: PolyElement, exponent: int) -> PolyElement:
        if exponent > _MAX_POWER:
            raise _GaveUp
        return reduce(self.times, [base] * exponent, self.ring.one)

    def quotient(self, expression: Expr) -> Quotient:
        if expression not in self.known:
            self.known[expression] = self.converted(expression)
        return self.known[expression]

    def converted(self, part: Expr) -> Quotient:
        if part.is_Rational:
            return self.ring(part), Counter()
        if part == _ONE:
            return self.ring.one, Counter()
        if part.is_Add or part.is_Mul:
            return reduce(self.add if part.is_Add else self.multiply, map(self.quotient, part.args))
        if isinstance(part, sympy.exp) or part is sympy.E:
            rate, variable = part.as_base_exp()[1].as_coeff_Mul()
            unit = self.indeterminate(("exp", variable), _POSITIVE)
            self.exponents[unit] = variable / self.divisions[variable]
            return self.power((unit, Counter()), int(rate * self.divisions[variable]))
        if isinstance(part, sympy.log):
            return self.logarithm(part.args[0])
        if isinstance(part, sympy.Abs):
            return self.root(*self.factored(part.args[0], times=2))
        if part.is_Pow and part.exp.is_Integer:
            return self.power(self.quotient(part.base), int(part.exp))
        if part.is_Pow and (2 * part.exp).is_Integer:
            return self.power(self.root(*self.factored(part.base)), int(2 * part.exp))
        if isinstance(part, sympy.cos):
            sine = self.indeterminate(sympy.sin(part.args[0], evaluate=False))
            return self.indeterminate(part, square=1 - sine**2), Counter()
        ends = _POSITIVE if part.is_Symbol and part.is_nonnegative else _ANY
        return self.indeterminate(part, self.ranges.get(part, ends)), Counter()

    def add(self, left: Quotient, right: Quotient) -> Quotient:
        common, total = left[1] | right[1], self.ring.zero
        for numerator, denominator in (left, right):
            total = total + reduce(self.times, (common - denominator).elements(), numerator)
        return total, common if total else Counter()

    def multiply(self, left: Quotient, right: Quotient) -> Quotient:
        return self.times(left[0], right[0]), left[1] + right[1]

    def power(self, base: Quotient, exponent: int) -> Quotient:
        numerator, denominator = base
        if exponent < 0:
            constant, factors = self.factors(numerator)
            numerator = reduce(self.times, denominator.elements(), self.ring(1 / constant))
            denominator, exponent = factors, -exponent
        return self.raised(numerator, exponent), Counter({f: n * exponent for f, n in denominator.items()})

    def factors(self, polynomial: PolyElement) -> Product:
        if not polynomial:
            raise _GaveUp
        if len(polynomial) > _MAX_FACTORED_TERMS or max(map(sum, polynomial)) > _MAX_FACTORED_DEGREE:
            return polynomial.LC, Counter([polynomial.monic()])
        # Factoring is dense, so it must not see the indeterminates that do not occur.
        used = [x for x, degree in zip(self.ring.symbols, polynomial.degrees(), strict=True) if degree]
        small = self.ring.clone(symbols=tuple(used or self.ring.symbols[:1]))
        constant, factors = polynomial.set_ring(small).factor_list()
        return constant, Counter({factor.set_ring(self.ring): power for factor, power in factors})

    def factored(self, expression: Expr, times: int = 1) -> Product:
        """A constant and irreducible factors, with their powers, whose product is ``expression**times``."""
        numerator, denominator = self.quotient(expression)
        constant, factors = self.factors(numerator)
        factors.subtract(denominator)
        return constant**times, Counter({factor: power * times for factor, power in factors.items() if power})

    def primes(self, constant: MPQ) -> dict[PolyElement, int]:
        """The factors of a rational number's absolute value. Large ones may be left composite."""
        powers = sympy.factorrat(abs(self.ring.domain.to_sympy(constant)), limit=10_000)
        return {self.ring(prime): power for prime, power in powers.items()}

    def logarithm(self, argument: Expr) -> Quotient:
        """The logarithm of the argument's absolute value."""
        if argument.is_Mul:
            return reduce(self.add, map(self.logarithm, argument.args))
        if argument.is_Pow:
            return self.multiply(self.quotient(argument.exp), self.logarithm(argument.base))
        constant, factors = self.factored(argument)
        factors.update(self.primes(constant))
        total: Quotient = self.ring.zero, Counter()
        for factor, power in factors.items():
            if factor in self.exponents:
                total = self.add(total, self.quotient(power * self.exponents[factor]))
            else:
                total = self.add(total, (power * self.indeterminate(("log", factor)), Counter()))
                self.logarithms[self.positions["log", factor]] = factor
        return total

    def root(self, constant: MPQ, factors: Counter[PolyElement]) -> Quotient:
        """The square root of a product. Only factors of known sign get a root of their own."""
        factors.update(self.primes(constant))
        parts: list[Quotient] = []
        rest = self.ring.one if constant > 0 else -self.ring.one
        for factor, power in factors.items():
            sign = self.sign(factor)
            size = sign * factor if sign else self.square_root(self.times(factor, factor))
            parts.append(self.power((size, Counter()), power // 2))
            if power % 2:
                parts.append((self.square_root(size) if sign else self.ring.one, Counter()))
                rest = sign * rest if sign else self.times(rest, factor)
        if rest == -1:
            raise _GaveUp
        return reduce(self.multiply, parts, (self.square_root(rest), Counter()))

    def square_root(self, square: PolyElement) -> PolyElement:
        return square if square == 1 else self.indeterminate(("root", square), _POSITIVE, square)

    def sign(self, polynomial: PolyElement) -> int:
        """+1 or −1 if interval arithmetic shows the sign, and otherwise 0."""
        values = _INTERVALS.mpf(0)
        for monomial, coefficient in polynomial.items():
            powers = (interval**n for interval, n in zip(self.intervals, monomial, strict=False) if n)
            values += math.prod(powers, start=_enclosure(self.ring.domain.to_sympy(coefficient)))
        if values.a >= 0:
            return 1
        return -1 if values.b <= 0 else 0


def _enclosure(number: Expr | int) -> ivmpf:
    number = sympy.S(number)
    if number.is_Rational:
        return _INTERVALS.mpf(int(number.p)) / int(number.q)
    return _INTERVALS.mpf(float(number))
