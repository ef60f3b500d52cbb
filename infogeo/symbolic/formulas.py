"""Whole printouts: the free energy, the mean-field equations and the responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from operator import mul
from typing import NamedTuple

import sympy

from infogeo.symbolic import notation, response
from infogeo.symbolic.notation import latex_text, plain_text, signed_sum
from infogeo.symbolic.plefka.rule import Rule, derived_terms
from infogeo.symbolic.sites.measure import FIELD, MEAN
from infogeo.symbolic.sites.site import BUILT_IN
from infogeo.symbolic.terms import Term

MAX_ROWS = 400  # TeX holds a whole environment in its memory, which a few thousand rows fill.
PREAMBLE = "\\documentclass{article}\n\\usepackage{amsmath}\n\\allowdisplaybreaks\n\\begin{document}\n"


class Line(NamedTuple):
    """A quantity, named in both notations, and the terms that add up to it."""

    name: str
    latex_name: str
    terms: Sequence[Term]


class Statement(NamedTuple):
    """A line of text, and the same as a row of LaTeX. Either may be empty."""

    text: str
    latex: str = ""


_MEAN_FUNCTIONS = (
    (sympy.tanh(FIELD), "tanh", r"\tanh"),
    (1 / (1 + sympy.exp(-FIELD)), "sigmoid", r"\operatorname{sigmoid}"),
)
_TENSOR_DEFINITIONS = (
    Statement(
        "site = potts  # State indices a, b, ... are summed, except outer ones.",
        r"&\text{State indices are summed, except outer ones}",
    ),
    Statement(
        "# kappa[i,a,b,...] is a cumulant tensor of site i, and ginv = diag(1/p) its inverse metric.",
        r"&\kappa_i^{ab\dots} \text{: cumulant tensors; } (g^{-1})_i^{ab} = \delta^{ab}/p_i^a",
    ),
    Statement(
        "# Jc is the table J, centred under p along both axes.",
        r"&\tilde J \text{: the table } J \text{, centred under } p \text{ along both axes}",
    ),
)


@dataclass(frozen=True, repr=False)
class Formulas:
    """Sums over diagrams with their definitions. They print as text, and show as LaTeX in a notebook."""

    before: tuple[Statement, ...]
    lines: tuple[Line, ...]
    after: tuple[Statement, ...] = ()

    def text(self) -> str:
        """Plain text. For ±1 and 0/1 units with pair couplings, ``infogeo check`` reads it."""
        before, after = ([said.text for said in part if said.text] for part in (self.before, self.after))
        lines = [notation.text_line(line.name, line.terms) for line in self.lines]
        return "\n".join([*before, *lines, *after])

    def latex(self, document: bool = False) -> str:
        """``align*`` for amsmath, in several environments if long, or with ``document`` a whole file."""
        rows = self._rows()
        parts = (" \\\\\n".join(rows[start : start + MAX_ROWS]) for start in range(0, len(rows), MAX_ROWS))
        body = "\n".join(f"\\begin{{align*}}\n{part}\n\\end{{align*}}" for part in parts)
        return f"{PREAMBLE}{body}\n\\end{{document}}" if document else body

    def _rows(self) -> list[str]:
        rows = [row for line in self.lines for row in notation.latex_rows(line.latex_name, line.terms)]
        return rows + [said.latex for said in (*self.after, *self.before) if said.latex]

    def _repr_latex_(self) -> str:
        return "$$\\begin{aligned}" + " \\\\ ".join(self._rows()) + "\\end{aligned}$$"

    def __repr__(self) -> str:
        return self.text()


def polynomials(title: str, values: Sequence[sympy.Expr]) -> Formulas:
    """A_1 … A_n where each is a plain polynomial."""
    statements = []
    for k, value in enumerate(values, start=1):
        rows = notation.latex_sum(f"A_{{{k}}}", map(sympy.latex, value.as_ordered_terms()))
        statements.append(Statement(f"A_{k} = {plain_text(value)}", " \\\\\n".join(rows)))
    return Formulas((Statement(f"# {title}.", _remark(title)),), (), tuple(statements))


@dataclass(frozen=True)
class Printout:
    """What the printouts of one expansion share."""

    rule: Rule
    order: int
    distinct: bool

    def free_energy(self) -> Formulas:
        """A_1 … A_n."""
        lines = [Line(f"A_{k}", f"A_{{{k}}}", self._terms(k, ())) for k in self._orders]
        m, series = self.rule.site.statistics.mean, self._sum("A_{}")
        title = f"ln Z ~ max over {m} of sum(i, H({m}[i]) + h[i]*{m}[i]) + {series}, with H the entropy"
        return self._formulas(title, lines)

    def equations(self) -> Formulas:
        """The gradient of each A_k, and the equation that the means solve."""
        at, (by,) = ",".join("i" + self._states(1)), self._means("i")
        lines = [
            Line(f"dA_{k}[{at}]", rf"\frac{{\partial A_{{{k}}}}}{{\partial {by}}}", self._terms(k, (1,)))
            for k in self._orders
        ]
        field = " + ".join([f"h[{at}]", *(line.name for line in lines)])
        latex_field = rf"h{by[1:]} + \sum_{{k=1}}^{{{self.order}}} \frac{{\partial A_k}}{{\partial {by}}}"
        text, latex = self._mean_function()
        equation = Statement(text.format(field), rf"{by} &{latex}\Bigl({latex_field}\Bigr)")
        title = "The mean-field equations; dA_k is the derivative of A_k by the mean"
        return self._formulas(title, lines, equation)

    def response(self, rank: int) -> Formulas:
        """The second or third derivatives of each A_k, for each way in which the sites can coincide."""
        patterns = [(1, 1), (2,)] if rank == 2 else [(1, 1, 1), (2, 1), (3,)]
        lines = []
        for k, (letter, pattern) in product(self._orders, zip("PQR", patterns, strict=False)):
            if self.distinct:
                names = self._derivative(k, "".join(map(mul, "ijk", pattern)))
            else:
                names = _part(letter, k, "ijk"[: len(pattern)], self._states(rank))
            lines.append(Line(*names, self._terms(k, pattern)))
        if self.distinct:
            after = [Statement("", _remark("Different letters are different sites"))]
        else:
            after = [self._assembled(k, rank) for k in self._orders]
        return self._formulas(self._response_title(rank), lines, *after)

    def _terms(self, order: int, derivatives: tuple[int, ...]) -> Sequence[Term]:
        return derived_terms(self.rule, order, self.distinct, derivatives)

    def _response_title(self, rank: int) -> str:
        if rank == 2:
            words = {response.H2: "H''", response.A2: f"({self._sum('d2A_{}')})"}
            inverse = signed_sum(response.inverse_covariance(), words)
            return f"Linear response: Cinv = {inverse}, with H'' the entropy's Hessian"
        tensor, power = response.three_point().as_coeff_exponent(response.C)
        third = signed_sum(tensor, {response.H3: "H'''", response.A3: self._sum("d3A_{}")})
        return f"Three-point response: C3 = {'C ' * int(power)}({third}), a C per index"

    def _states(self, count: int) -> str:
        """The state indices of so many means, if they have any."""
        return self.rule.site.statistics.states[:count]

    def _means(self, sites: str) -> list[str]:
        """The mean of each of these sites, in LaTeX."""
        letter, states = self.rule.site.statistics.mean, [f"^{state}" for state in self._states(len(sites))]
        return [f"{letter}_{site}{state}" for site, state in zip_longest(sites, states, fillvalue="")]

    def _derivative(self, order: int, sites: str) -> tuple[str, str]:
        """The name of a derivative of A_order by the means of these sites."""
        rank, states = len(sites), self._states(len(sites))
        by = "".join(rf"\partial {mean}" for mean in self._means(sites))
        text = f"d{rank}A_{order}[{','.join(sites + states)}]"
        return text, rf"\frac{{\partial^{rank} A_{{{order}}}}}{{{by}}}"

    def _assembled(self, order: int, rank: int) -> Statement:
        """With free sums, derivatives that fall on one vertex add to the diagonal."""
        parts = [([], "P", "ij", "ab"), (["ij"], "Q", "i", "ab")]
        if rank == 3:
            parts = [([], "P", "ijk", "abc"), (["ij"], "Q", "ik", "abc"), (["ik"], "Q", "ij", "acb")]
            parts += [(["jk"], "Q", "ji", "bca"), (["ij", "ik"], "R", "i", "abc")]
        texts, latexes = [], []
        for equal, letter, sites, states in parts:
            text, latex = _part(letter, order, sites, states[: len(self._states(rank))])
            texts.append("".join(f"delta[{i},{j}]*" for i, j in map(tuple, equal)) + text)
            latexes.append("".join(rf"\delta_{{{pair}}} " for pair in equal) + latex)
        text, latex = self._derivative(order, "ijk"[:rank])
        rows = r" \\ &\quad + ".join(" + ".join(latexes[n : n + 3]) for n in range(0, len(parts), 3))
        return Statement(f"{text} = {' + '.join(texts)}", f"{latex} &= {rows}")

    @property
    def _orders(self) -> range:
        return range(1, self.order + 1)

    def _sum(self, name: str) -> str:
        names = [name.format(k) for k in self._orders]
        return " + ".join(names if len(names) < 4 else [names[0], "...", names[-1]])

    def _formulas(self, title: str, lines: list[Line], *after: Statement) -> Formulas:
        notes, graphs = [], self.rule.graphs
        if graphs:
            notes.append(Statement(f"graphs = {graphs.replace('-', '_')}", _remark(f"On {graphs} graphs")))
        if self.rule.zero_means:
            notes.append(Statement("zero_means = true", _remark("At zero magnetisation")))
        if self.rule.sizes != (2,):
            symmetric = "Every J is symmetric, and zero where two indices agree"
            notes.append(Statement(f"# {symmetric}.", _remark(symmetric)))
        counting = r"&\textstyle\sum_{(\dots)} \text{: over distinct sites, each copy of the diagram once}"
        if self.distinct and self.order > 2:
            notes.append(Statement("", counting))
        return Formulas((Statement(f"# {title}."), *self._definitions(), *notes), tuple(lines), after)

    def _definitions(self) -> list[Statement]:
        site = self.rule.site
        if site.statistics.states:
            return list(_TENSOR_DEFINITIONS)
        namesake = BUILT_IN.get(site.name)
        is_built_in = namesake and (site.cgf, site.values) == (namesake.cgf, namesake.values)
        name = site.name if is_built_in else "custom"
        named = Statement(f"site = {name}")
        if name not in ("ising", "binary", "generic"):
            text = f"site = {name}  # {notation.one_line(site.name)}: psi(h) = {plain_text(site.cgf)}"
            latex = rf"\psi(h) &= {sympy.latex(site.cgf)} \quad\text{{({latex_text(site.name)})}}"
            named = Statement(text, latex)
        if site.variance is None:
            text = "# kappaN[i] is the N-th cumulant of site i on its own, at the mean m[i]."
            latex = r"&\kappa_{n,i} \text{: the } n\text{-th cumulant of site } i \text{ at the mean } m_i"
            return [named, Statement(text, latex)]
        if not site.variance.is_Add:
            return [named]
        variance = site.variance if site.variance.coeff(MEAN, 0) else sympy.factor_terms(site.variance)
        in_text, in_latex = (variance.subs(MEAN, sympy.Symbol(mean)) for mean in ("m[i]", "m_i"))
        return [named, Statement(f"L[i] = {plain_text(in_text)}", f"L_i &= {sympy.latex(in_latex)}")]

    def _mean_function(self) -> tuple[str, str]:
        """How the mean follows from the local field."""
        site = self.rule.site
        if site.statistics.states:
            return "p[i,a] ~ exp({})", r"\propto \exp"
        if site.cgf is not None and site.variance in (1 - MEAN**2, MEAN - MEAN**2):
            for function, name, latex in _MEAN_FUNCTIONS:
                if sympy.simplify((site.cgf.diff(FIELD) - function).rewrite(sympy.exp)) == 0:
                    return f"m[i] = {name}({{}})", f"= {latex}"
        return "m[i] = psi'({})", r"= \psi'"


def _part(letter: str, order: int, sites: str, states: str) -> tuple[str, str]:
    above = f"^{{{states}}}" if states else ""
    return f"{letter}_{order}[{','.join(sites + states)}]", f"{letter}_{{{order},{sites}}}{above}"


def _remark(text: str) -> str:
    return rf"&\text{{{latex_text(text)}}}"
