"""A formula without sums as a SymPy expression, and SymPy expressions as text in the grammar."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import sympy
from sympy import Expr

from infogeo.errors import TooLargeError
from infogeo.symbolic.notation import plain_text
from infogeo.verify.evaluation.inert import applied, raised
from infogeo.verify.language import functions
from infogeo.verify.language.interpreter import Interpreter, Scope
from infogeo.verify.language.syntax import Call, Name, NoValue, Raise, SiteSum, spelled

MAX_EXPONENT = 1000
_SYMMETRIC = ("J", "C", "Cinv", "rho")
_INFINITIES = {sympy.zoo, sympy.oo, -sympy.oo, sympy.nan}


def symbol(name: str, indices: Sequence[int | str] = ()) -> Expr:
    """The symbol for ``name[indices]``. J, C, Cinv and rho are symmetric, and J[i,i] is 0."""
    if name == "J" and len(set(indices)) < len(indices):
        return sympy.S.Zero
    return sympy.Symbol(spelled(name, sorted(indices) if name in _SYMMETRIC else indices), real=True)


def as_text(expression: Expr) -> str:
    """An expression in the grammar of formulas."""
    return plain_text(expression).replace("Abs(", "abs(")


def parts_of(*expressions: Expr) -> Iterator[Expr]:
    """Each subexpression once, however often it is shared."""
    seen, waiting = set(), list(expressions)
    while waiting:
        part = waiting.pop()
        if part not in seen:
            seen.add(part)
            waiting += part.args
            yield part


def is_rational(expression: Expr) -> bool:
    """Whether it is a rational function with rational coefficients."""
    return all(
        part.is_Add
        or part.is_Mul
        or part.is_Rational
        or part.is_Symbol
        or (part.is_Pow and part.exp.is_Integer)
        for part in parts_of(expression)
    )


def is_singular(expression: Expr) -> bool:
    """Whether a part of it is infinite or undefined."""
    return not _INFINITIES.isdisjoint(parts_of(expression))


def _refuse_large(exponent: Expr, node: Call | Raise) -> None:
    # SymPy would work out exp(10^9*log(2)) as a whole number, and exp(exp(exp(99))) to find its sign.
    coefficients = [term.as_coeff_Mul()[0] for term in sympy.Add.make_args(exponent)]
    if exponent.is_number:
        coefficients += [part for part in exponent.n().as_real_imag() if part.is_Float]
    if any(abs(size) > MAX_EXPONENT for size in coefficients):
        raise TooLargeError(node.place.point(f"an exponent may be at most {MAX_EXPONENT}"))


class Symbolic(Interpreter[Expr, str]):
    """Builds the SymPy expression. ``lookup`` gives the symbol of each quantity."""

    def __init__(self, lookup: Callable[[str, tuple[str, ...]], Expr] = symbol) -> None:
        super().__init__()
        self.lookup = lookup

    def number(self, value: Fraction) -> Expr:
        return sympy.Rational(value.numerator, value.denominator)

    def quantity(self, node: Name, sites: tuple[str, ...]) -> Expr:
        return self.lookup(node.name, sites)

    def add(self, terms: Sequence[Expr]) -> Expr:
        return sympy.Add(*terms)

    def multiply(self, factors: Sequence[Expr]) -> Expr:
        return sympy.Mul(*factors)

    def power(self, node: Raise, base: Expr, exponent: Expr) -> Expr:
        _refuse_large(_finite(exponent, node), node)
        return _finite(raised(base, exponent), node)

    def call(self, node: Call, argument: Expr) -> Expr:
        if node.function in functions.GROWING:
            _refuse_large(argument, node)
        return _finite(applied(node.function, argument), node)

    def sum(self, node: SiteSum, scope: Scope) -> Expr:
        raise node.place.error("a sum cannot stand here")


def _finite(value: Expr, node: Call | Raise) -> Expr:
    if is_singular(value):
        raise NoValue(node.place.point("this has no finite value"))
    return value
