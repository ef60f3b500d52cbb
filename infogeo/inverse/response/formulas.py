"""The inverse formulas, to read, to cite and to check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import sympy
from sympy import Expr
from sympy.codegen.cfunctions import log1p

from infogeo.errors import InputError
from infogeo.expansion import expand
from infogeo.inverse.response.closed_forms import formula_name
from infogeo.inverse.response.correlation_series import require_series_order
from infogeo.methods import TRW, Bethe, CorrelationSeries, IndependentPair, Method, Plefka, SessakMonasson
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.formulas import Formulas, Statement
from infogeo.symbolic.inverse import closed_forms as inverse
from infogeo.symbolic.inverse.correlation_series import coupling_terms, entropy_terms
from infogeo.symbolic.notation import latex_rows, plain_text, text_line

i, j = sympy.symbols("i j")
m, L, C, Cinv, J, c, rho = map(sympy.IndexedBase, ("m", "L", "C", "Cinv", "J", "c", "rho"))
_INDEXED = {
    bethe.m_i: m[i],
    bethe.m_j: m[j],
    bethe.c: c[i, j],
    bethe.J: J[i, j],
    bethe.rho: rho[i, j],
    inverse.C: C[i, j],
    inverse.K: Cinv[i, j],
    inverse.K_ii: Cinv[i, i],
}
_LATEX_NAMES = {"Cinv": "(C^{-1})", "rho": r"\rho"}


@dataclass(frozen=True, repr=False)
class InverseFormula(Formulas):
    """Formulas that print as text, which ``infogeo check`` reads, and show as LaTeX in a notebook.

    For a closed form, ``coupling`` is J[i,j] as a SymPy expression in ``m``, ``C`` and ``Cinv``.
    """

    coupling: Expr | None = None


def inverse_formula(method: Method) -> Formulas:
    """The formula by which ``fit`` gets the couplings and fields, with ``.text()`` and ``.latex()``.

    For ``Plefka`` beyond order 2 there is no closed form, and these are the equations that it solves.

    Examples
    --------
    >>> print(inverse_formula(Plefka(1)).coupling)
    -Cinv[i, j]
    """
    if isinstance(method, CorrelationSeries):
        return _series(method.order)
    if isinstance(method, Plefka) and isinstance(method.order, int) and method.order > 2:
        return expand(method.order).response()
    if isinstance(method, IndependentPair | SessakMonasson | Bethe | TRW) or method in (Plefka(1), Plefka(2)):
        return _closed_form(method)
    raise InputError(
        f"{method!r} has no formula. Those that do are Plefka(order), Bethe(), TRW(), IndependentPair(), "
        "SessakMonasson() and CorrelationSeries(order)."
    )


def _closed_form(method: Method) -> InverseFormula:
    form, given = inverse.closed_form(formula_name(method)), getattr(method, "rho", None)
    known = (
        {bethe.rho: sympy.Rational(float(given)).limit_denominator(10**9)} if isinstance(given, Real) else {}
    )
    if form.covariance == inverse.C:
        known[bethe.c] = inverse.C

    def shown(expression: Expr) -> Expr:
        return expression.replace(log1p, lambda x: sympy.log(1 + x)).xreplace(known).xreplace(_INDEXED)

    lines = [
        Statement(
            f"# {method.label}: the parameters from the means m, the covariance C and its inverse Cinv."
        )
    ]
    lines += _definitions()
    coupling = shown(form.coupling)
    if coupling.has(c):
        lines.append(_statement("c[i,j]", "c_{ij}", shown(form.covariance)))
    lines.append(_statement("J[i,j]", "J_{ij}", coupling))
    lines.append(_statement("u[i,j]", "u_{ij}", shown(form.edge_field)))
    site = _statement("field[i]", "h_i", shown(form.site_field))
    lines.append(
        Statement(f"{site.text} + sum(distinct(i, j), u[i,j])", site.latex + r" + \sum_{j \ne i} u_{ij}")
    )
    if coupling.has(c):
        coupling = coupling.xreplace({c[i, j]: shown(form.covariance)})
    return InverseFormula((), (), tuple(lines), coupling)


def _series(order: int) -> InverseFormula:
    require_series_order(order)
    orders = range(1, order + 1)
    sums = [(f"S_{k + 1}", f"S_{{{k + 1}}}", entropy_terms(k + 1)) for k in orders]
    sums += [(f"J_{k}[i,j]", f"J^{{({k})}}_{{ij}}", coupling_terms(k)) for k in orders]
    lines = [
        Statement(
            "# The entropy is sum(i, H(m[i])) + S_2 + S_3 + ..., and J[i,j] is minus its slope in C[i,j]."
        ),
        *_definitions(),
        Statement(
            "D[i,j] = (1 - delta[i,j])*C[i,j]/(L[i]*L[j])", r"D_{ij} &= C_{ij}/(L_i L_j), \quad D_{ii} = 0"
        ),
        *(
            Statement(text_line(name, terms, "D"), " \\\\\n".join(latex_rows(latex_name, terms, "D")))
            for name, latex_name, terms in sums
        ),
        Statement(
            f"J[i,j] = {' + '.join(f'J_{k}[i,j]' for k in orders)} where error_order = {order + 1}",
            rf"J_{{ij}} &= \sum_{{k=1}}^{{{order}}} J^{{(k)}}_{{ij}} + O(C^{{{order + 1}}})",
        ),
        Statement(
            "", r"&\textstyle\sum_{(\dots)} \text{: over distinct sites, each copy of the diagram once}"
        ),
    ]
    return InverseFormula((), (), tuple(lines))


def _definitions() -> list[Statement]:
    return [Statement("site = ising"), Statement("L[i] = 1 - m[i]^2", "L_i &= 1 - m_i^2")]


def _statement(name: str, latex_name: str, expression: Expr) -> Statement:
    """An equation. A sum of logarithms gets a line for each, inside one bracket."""
    expression = expression.xreplace({inverse.variance(m[k]): L[k] for k in (i, j)})
    if not expression.has(sympy.log):
        return Statement(f"{name} = {_text(expression)}", f"{latex_name} &= {_latex(expression)}")
    expression = sympy.expand_mul(expression, deep=False)
    logarithms = sorted(
        expression.atoms(sympy.log), key=lambda log: (_negative(expression.coeff(log)), _text(log))
    )
    scale = expression.coeff(logarithms[0])
    inside = [expression.coeff(log) / scale * log for log in logarithms]
    outside = [part for part in expression.as_ordered_terms() if not part.has(sympy.log)]

    def rows(show: Callable[[Expr], str], opening: str, closing: str) -> list[str]:
        found = [f"- {show(-part)}" if _negative(part) else f"+ {show(part)}" for part in inside + outside]
        found[0] = show(scale) + opening + found[0].removeprefix("+ ")
        found[len(inside) - 1] += closing
        return found

    return Statement(
        f"{name} = " + f"\n{' ' * len(name)} ".join(rows(_text, "*(", ")")),
        f"{latex_name} &= " + " \\\\\n&\\quad ".join(rows(_latex, r" \biggl[", r"\biggr]")),
    )


def _negative(expression: Expr) -> bool:
    return bool(expression.as_coeff_Mul()[0] < 0)


def _text(expression: Expr) -> str:
    return plain_text(expression, "rev-grlex").replace(", ", ",")


def _latex(expression: Expr) -> str:
    def named(entry: Any) -> sympy.Symbol:
        name = _LATEX_NAMES.get(entry.base.name, entry.base.name)
        return sympy.Symbol(f"{name}_{{{''.join(map(str, entry.indices))}}}")

    plain = expression.replace(lambda part: isinstance(part, sympy.Indexed), named)
    return sympy.latex(plain, order="rev-grlex", ln_notation=True)
