"""A formula without sums as a SymPy expression, and SymPy expressions as text in the grammar."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import sympy
from sympy import Expr

from infogeo.errors import TooLargeError
from infogeo.symbolic.notation import plain_text
from infogeo.symbolic.zero import MAX_NESTING, nesting
from infogeo.verify.evaluation.numeric import Noisy, Numeric, Scalar, no_variables
from infogeo.verify.language import functions
from infogeo.verify.language.from_sympy import as_fraction, from_sympy
from infogeo.verify.language.interpreter import Interpreter, Scope
from infogeo.verify.language.syntax import Call, Name, NoValue, Raise, SiteSum, spelled

MAX_EXPONENT = 1000
_SYMMETRIC = ("J", "C", "Cinv", "rho")
_INFINITIES = {sympy.zoo, sympy.oo, -sympy.oo, sympy.nan}


class Inert(sympy.Function):
    """A function that SymPy carries along without looking inside. Its attributes are its subclasses, by name.

    SymPy's own have two faults here. Each level of nesting triples the time that it spends on assumptions.
    And it evaluates a function of a number at mpmath's global precision, which other threads may be using.
    """

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        # The digits rise in steps, so that few contexts are made.
        numeric = Numeric(no_variables, digits=100 * (2 + prec // 300))
        try:
            return sympy.S(numeric.value(from_sympy(self), {})).evalf(prec // 3 + 1)
        except ArithmeticError:
            return None


for _name in functions.NAMES:
    setattr(Inert, _name, type(_name, (Inert,), {"__module__": __name__, "__qualname__": f"Inert.{_name}"}))


def applied(function: str, argument: sympy.Expr) -> sympy.Expr:
    """A function of an expression: SymPy's own where that is safe."""
    if nesting(argument) >= MAX_NESTING:
        return getattr(Inert, function)(argument)
    if function in functions.COMPOSED and function != "abs":
        return functions.apply(_BASIC, function, argument)
    if not argument.has(Inert, sympy.I):
        value = functions.apply(sympy, function, argument)
        if not (argument.is_number and value.has(sympy.Function, sympy.E)):
            return value
    return getattr(Inert, function)(argument)


def raised(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """A power, in which a root of an inert function is inert too."""
    if exponent.is_Integer or not base.has(Inert):
        return base**exponent
    if (2 * exponent).is_Integer:
        return applied("sqrt", base) ** (2 * exponent)
    return applied("exp", exponent * applied("log", base))


_BASIC = SimpleNamespace(exp=partial(applied, "exp"), log=partial(applied, "log"))


def substituted(expression: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """As ``xreplace``, but each function is applied anew by ``applied``."""
    done = dict(values)

    def rebuilt(part: sympy.Expr) -> sympy.Expr:
        if part.args and part not in done:
            arguments = tuple(map(rebuilt, part.args))
            if function := functions.SPELLINGS.get(type(part).__name__):
                done[part] = applied(function, *arguments)
            else:
                done[part] = raised(*arguments) if part.is_Pow else part.func(*arguments)
        return done.get(part, part)

    return rebuilt(expression)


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
    others = (x for x in parts_of(expression) if not (x.is_Add or x.is_Mul or x.is_Rational or x.is_Symbol))
    return all(part.is_Pow and part.exp.is_Integer for part in others)


def is_singular(expression: Expr) -> bool:
    """Whether a part of it is infinite or undefined."""
    return not _INFINITIES.isdisjoint(parts_of(expression))


def value_of_number(number: sympy.Expr, digits: int) -> Scalar:
    """A Fraction, or an mpmath number if it is not rational. ``ArithmeticError`` if it is not finite."""
    if number.is_Rational:
        return as_fraction(number)
    if is_singular(number):
        raise ZeroDivisionError
    return Noisy(no_variables, 0, digits).value(from_sympy(number), {})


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
