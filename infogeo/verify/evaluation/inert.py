"""Functions that SymPy carries along without looking inside.

Its own have two faults here. Each level of nesting triples the time that it spends on assumptions. And it
evaluates a function of a number at mpmath's global precision, which other threads may be using.
"""

from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace

import sympy

from infogeo.symbolic.zero import MAX_NESTING, nesting
from infogeo.verify.evaluation.numeric import Numeric, no_variables
from infogeo.verify.language import functions
from infogeo.verify.language.from_sympy import from_sympy


class Inert(sympy.Function):
    """Its attributes are its subclasses, one for each function, under SymPy's names."""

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
