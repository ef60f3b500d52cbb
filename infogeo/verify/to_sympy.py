"""A formula without sums as a SymPy expression, and SymPy expressions as text in the grammar."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import sympy

from infogeo.errors import TooLargeError
from infogeo.verify import functions
from infogeo.verify.interpreter import Interpreter, Scope
from infogeo.verify.survey import spelled
from infogeo.verify.syntax import Call, Name, Power, Sum

MAX_EXPONENT = 1000
_SYMMETRIC = ("J", "C", "Cinv")


def symbol(name: str, indices: Sequence[Any] = ()) -> Any:
    """The symbol for ``name[indices]``. The matrices J, C and Cinv are symmetric, and J[i,i] is 0."""
    if name == "J" and len(set(indices)) < len(indices):
        return sympy.S.Zero
    return sympy.Symbol(spelled(name, sorted(indices) if name in _SYMMETRIC else indices), real=True)


def as_text(expression: Any) -> str:
    """An expression in the grammar of formulas."""
    return sympy.sstr(expression).replace("**", "^").replace("Abs(", "abs(")


def is_rational(expression: Any) -> bool:
    """Whether it is a rational function with rational coefficients."""
    if expression.is_Add or expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer):
        return all(map(is_rational, expression.args))
    return bool(expression.is_Rational or expression.is_Symbol)


def _refuse_large(exponent: Any, node: Call | Power) -> None:
    # SymPy would work out exp(10^9*log(2)) as a whole number, and exp(exp(exp(99))) to find its sign.
    coefficients = [term.as_coeff_Mul()[0] for term in sympy.Add.make_args(exponent)]
    if any(abs(size) > MAX_EXPONENT for size in [*coefficients, *[exponent.n()] * exponent.is_number]):
        raise TooLargeError(node.place.point(f"an exponent may be at most {MAX_EXPONENT}"))


class Symbolic(Interpreter[Any]):
    """Builds the SymPy expression. ``lookup`` gives the symbol of each quantity."""

    def __init__(self, lookup: Callable[[str, tuple[Any, ...]], Any] = symbol) -> None:
        super().__init__()
        self.lookup = lookup

    def number(self, value: Fraction) -> Any:
        return sympy.Rational(value.numerator, value.denominator)

    def quantity(self, node: Name, sites: tuple[Any, ...]) -> Any:
        return self.lookup(node.name, sites)

    def add(self, terms: Sequence[Any]) -> Any:
        return sympy.Add(*terms)

    def multiply(self, factors: Sequence[Any]) -> Any:
        return sympy.Mul(*factors)

    def power(self, node: Power, base: Any, exponent: Any) -> Any:
        _refuse_large(_finite(exponent, node), node)
        return _finite(base**exponent, node)

    def call(self, node: Call, argument: Any) -> Any:
        if node.function in functions.GROWING:
            _refuse_large(argument, node)
        return _finite(functions.apply(sympy, node.function, argument), node)

    def sum(self, node: Sum, scope: Scope) -> Any:
        raise node.place.error("a sum cannot stand here")


def _finite(value: Any, node: Call | Power) -> Any:
    if value.has(sympy.zoo, sympy.oo, -sympy.oo, sympy.nan):
        raise node.place.error("this has no finite value")
    return value
