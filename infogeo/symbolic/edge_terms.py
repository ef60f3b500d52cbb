"""Everything that the solvers need of an approximation, from the term that each edge adds to −φ."""

from collections.abc import Callable
from functools import lru_cache

import sympy

from infogeo.errors import InputError
from infogeo.symbolic.kernel_spec import Formula

M_I, M_J, COUPLING = sympy.symbols("m_i m_j J", real=True)
EdgeTerm = Callable[[sympy.Symbol, sympy.Symbol, sympy.Symbol], sympy.Expr]
_PROBE = {M_I: sympy.Rational(1, 3), M_J: sympy.Rational(-1, 7), COUPLING: sympy.Rational(1, 11)}


@lru_cache(maxsize=64)
def edge_term(term: EdgeTerm) -> sympy.Expr:
    """The term as an expression, checked to depend on nothing else and to treat both ends alike."""
    try:
        expression = term(M_I, M_J, COUPLING)
    except TypeError as error:
        raise InputError(
            f"The edge term must take m_i, m_j and J, and use SymPy's functions: {error}"
        ) from None
    if not isinstance(expression, sympy.Expr) or not expression.free_symbols <= _PROBE.keys():
        raise InputError(
            f"The edge term must be a SymPy expression in m_i, m_j and J alone, not {expression}."
        )
    swapped = expression.xreplace({M_I: M_J, M_J: M_I})
    if not abs((expression - swapped).evalf(30, subs=_PROBE)) < 1e-20:
        raise InputError(
            f"The edge term must not change when m_i and m_j are swapped, but {expression} does."
        )
    return expression


def edge_formula(expression: sympy.Expr, *derivatives: str) -> Formula:
    """Derivatives of an edge's term, each spelled with the letters i, j and J. The empty one is the term."""
    variable = {"i": M_I, "j": M_J, "J": COUPLING}
    results = (expression.diff(*map(variable.get, by)) if by else expression for by in derivatives)
    return Formula((M_I, M_J, COUPLING), tuple(results))
