"""One expression to Python source for NumPy, Numba or mpmath, through SymPy's printers."""

from functools import reduce

import sympy
from sympy.printing.numpy import NumPyPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.pycode import MpmathPrinter, PythonCodePrinter

from infogeo.symbolic.kernel_spec import Formula


class _ScalarPrinter(PythonCodePrinter):
    def _print_Min(self, expr: sympy.Expr) -> str:
        return f"{expr.func.__name__.lower()}({', '.join(map(self._print, expr.args))})"

    _print_Max = _print_Min


class _ArrayPrinter(NumPyPrinter):
    def _print_Pow(self, expr: sympy.Pow, rational: bool = False) -> str:
        """Whole and half powers as products, which NumPy computes up to 100 times faster."""
        base, exponent = expr.args
        if not exponent.is_Rational or exponent.q > 2:
            return super()._print_Pow(expr, rational)
        text = self.parenthesize(base, PRECEDENCE["Pow"])
        product = _product(f"numpy.sqrt({text})" if exponent.q == 2 else text, abs(exponent.p))
        return f"(1/{product})" if exponent < 0 else product

    def _print_Min(self, expr: sympy.Expr) -> str:
        function = "numpy.minimum" if isinstance(expr, sympy.Min) else "numpy.maximum"
        return reduce(lambda first, second: f"{function}({first}, {second})", map(self._print, expr.args))

    _print_Max = _print_Min

    def _print_AppliedUndef(self, expr: sympy.Expr) -> str:
        return f"{expr.func}({', '.join(map(self._print, expr.args))})"


def _product(factor: str, power: int) -> str:
    if power == 1:
        return factor
    square = f"({_product(factor, power // 2)}**2)"
    return f"({square}*{factor})" if power % 2 else square


_PRINTERS = {"numpy": _ArrayPrinter, "numba": _ScalarPrinter, "mpmath": MpmathPrinter}


def array_source(expression: sympy.Expr) -> str:
    """One expression for NumPy."""
    return _ArrayPrinter({"fully_qualified_modules": True}).doprint(expression)


def function_source(formula: Formula, backend: str) -> str:
    """The source of a function called ``formula`` that computes it, sharing common subexpressions."""
    printer = _PRINTERS[backend]({"fully_qualified_modules": True})

    def spelt(value: object) -> str:
        if isinstance(value, tuple | list | sympy.Tuple):
            return f"({''.join(f'{spelt(part)}, ' for part in value)})"
        if isinstance(value, sympy.FunctionClass):
            return str(value)
        return printer.doprint(sympy.sympify(value, strict=True))

    shared, results = sympy.cse(formula.results, symbols=sympy.numbered_symbols("_x"), list=False)
    body = [f"{spelt(symbol)} = {spelt(value)}" for symbol, value in (*formula.steps, *shared)]
    head = f"def formula{spelt(formula.arguments)}:"
    return "\n    ".join([head, *body, f"return {spelt(results)}\n"])
