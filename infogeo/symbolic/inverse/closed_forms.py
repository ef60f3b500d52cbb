"""The closed-form solutions of the inverse problem.

Each gives the coupling of a pair from its means ``m_i`` and ``m_j``, its covariance ``C`` and its entry
``K`` of the inverse covariance. The field h_i is a term for the site plus a term for each of its pairs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import sympy
from sympy import Expr
from sympy.codegen.cfunctions import log1p

from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import J, c, h, m_i, m_j, rho
from infogeo.symbolic.kernel_spec import Formula
from infogeo.symbolic.plefka.rule import Rule
from infogeo.symbolic.sites.site import resolve
from infogeo.symbolic.terms import symbol
from infogeo.symbolic.zero import proved_equal

C, K, K_ii = sympy.symbols("C K K_ii", real=True)
L_i, L_j = sympy.symbols("L_i L_j", positive=True)
_BY_MEAN, _BY_COVARIANCE, _PRODUCT = sympy.symbols("by_mean by_covariance product", real=True)
# To first order in the moments m_i and ⟨s_i s_j⟩, by which minus its derivatives are the parameters.
_ENTROPY = _BY_MEAN * m_i + _BY_COVARIANCE * (_PRODUCT - m_i * m_j)
SWAP = {m_i: m_j, m_j: m_i}


@dataclass(frozen=True)
class ClosedForm:
    """J_ij = ``coupling``, and h_i = ``site_field`` + Σ_j ``edge_field``, in which ``J`` is that coupling.

    ``covariance`` is the value of ``c``, the covariance of the pair marginal, if the method has one.
    """

    coupling: Expr
    site_field: Expr
    edge_field: Expr
    covariance: Expr | None = None


def variance(mean: Expr = m_i) -> Expr:
    """L = 1 − m², the inverse of the curvature of a free spin's entropy."""
    return sympy.expand(1 / bethe.hessian().site).subs(m_i, mean)


@cache
def free_field() -> Expr:
    """The field that gives a free spin the mean ``m_i``."""
    return proved_equal(sympy.atanh(m_i), bethe.site_field() + h, ranges={m_i: (-1, 1)})


def _regular_root(equation: Expr, unknown: sympy.Symbol) -> Expr:
    """The solution that vanishes with K, of an equation that is at most quadratic."""
    polynomial = sympy.Poly(sympy.numer(sympy.together(equation)), unknown)
    polynomial = sympy.Poly(polynomial.as_expr() / -polynomial.nth(1), unknown)
    return polynomial.nth(0) if polynomial.degree() == 1 else bethe.regular_root(polynomial)


def from_edge_term(term: Expr) -> ClosedForm:
    """Invert the linear response of −φ = Σ H(m_i) + Σ_{i<j} term(J_ij, m_i, m_j), of degree 1 or 2 in J."""
    response = sympy.expand(-term.diff(m_i, m_j))
    field = sympy.Add(*(-part.diff(m_i) for part in sympy.Add.make_args(term)))
    return ClosedForm(_regular_root(response - K, J), free_field(), field)


@cache
def plefka(order: int) -> ClosedForm:
    """Naive mean field or TAP: the orders whose every diagram is a single pair."""
    means = {symbol("m", 0): m_i, symbol("m", 1): m_j}
    terms = [term for k in range(1, order + 1) for term in Rule(resolve("ising")).terms(k, distinct=True)]
    parts = (term.symmetry * term.coefficient.subs(means) * J**term.diagram.order for term in terms)
    return from_edge_term(sympy.Add(*parts))


def _about_independence(expression: Expr) -> Expr:
    """Split each ln q_ij into ln q_i + ln q_j + log1p(…), so that what cancels at c = 0 does so exactly."""

    def split(q: Expr) -> Expr:
        if not q.has(c):
            return sympy.log(sympy.expand(q))
        q_i, q_j = (sympy.expand(2 * q.subs({c: 0, other: 0})) for other in (m_j, m_i))
        excess = proved_equal(q.diff(c) * 4 * c / (sympy.Mul(2 * q_i, 2 * q_j)), q / (q_i * q_j) - 1)
        return sympy.log(q_i) + sympy.log(q_j) + log1p(excess)

    parts = expression.replace(sympy.log, split)
    return sympy.collect(sympy.expand_mul(parts, deep=False), parts.atoms(sympy.log, log1p), sympy.factor)


@cache
def pair_marginal_form() -> ClosedForm:
    """The parameters at which the tree-reweighted free energy is stationary, at a given ``c``."""
    coupling = _about_independence(bethe.stationary_coupling())
    field = _about_independence(bethe.edge_field().subs(J, bethe.stationary_coupling()))
    scaled = [sympy.Mul(rho / 4, sympy.expand_mul(4 * part / rho, deep=False)) for part in (coupling, field)]
    return ClosedForm(scaled[0], free_field(), scaled[1])


@cache
def response_covariance() -> Expr:
    """The ``c`` at which the off-diagonal entry of the Hessian equals K."""
    entry = bethe.hessian().off_diagonal
    named = -rho * c / (L_i * L_j - c**2)
    variances = {L_i: variance(m_i), L_j: variance(m_j)}
    proved_equal(named.subs(variances), entry)
    return _regular_root(named - K, c).subs(variances)


def _unweighted(covariance: Expr) -> ClosedForm:
    form = pair_marginal_form()
    return ClosedForm(form.coupling.subs(rho, 1), form.site_field, form.edge_field.subs(rho, 1), covariance)


@cache
def sessak_monasson() -> ClosedForm:
    """Add to the pairs' entropy that of a Gaussian, ½ ln det C, less the share of it that they include.

    The parameters are minus the derivatives of the entropy by the moments. By Jacobi's formula, ½ ln det C
    has the derivatives of Σ_{i<j} K_ij C_ij + ½ Σ K_ii L_i with K held fixed.
    """
    site = K_ii * variance() / 2 - sympy.log(variance()) / 2
    included = sympy.log(1 - C**2 / (variance(m_i) * variance(m_j))) / 2
    form = closed_form("pair")
    loops = sympy.together(included.diff(C)) - (K * C).diff(C)
    field = sympy.together(included.diff(m_i)) - loops * m_j
    return ClosedForm(form.coupling + loops, form.site_field - site.diff(m_i), form.edge_field + field, C)


@cache
def closed_form(name: str) -> ClosedForm:
    """The closed form of the method with this name, as the commands spell it."""
    derivations: dict[str, Callable[[], ClosedForm]] = {
        "naive": lambda: plefka(1),
        "tap": lambda: plefka(2),
        # Each pair is given its measured covariance.
        "pair": lambda: _unweighted(C),
        "sessak-monasson": sessak_monasson,
        "bethe": lambda: _unweighted(response_covariance().subs(rho, 1)),
        # Sano's solution: the stationary parameters, at the c that linear response asks for.
        "trw": lambda: replace(pair_marginal_form(), covariance=response_covariance()),
    }
    return derivations[name]()


def smallest_cell(covariance: Expr = c) -> Expr:
    """The least entry of the pair marginal, which is positive where the formulas hold."""
    cells = (bethe.pair_marginal(*pair).subs(c, covariance) for pair in bethe.PAIRS)
    return sympy.Min(*cells, evaluate=False)


def pair_formula(name: str) -> Formula:
    """(m_i, m_j, C, K, ρ) → J, the pair's shares of h_i and h_j, and the least entry of its marginal."""
    form = closed_form(name)
    fields = (form.edge_field, form.edge_field.subs(SWAP, simultaneous=True))
    results = (form.coupling, *(field.subs(J, form.coupling) for field in fields))
    arguments = (m_i, m_j, C, K, rho)
    if form.covariance is None:
        return Formula(arguments, (*results, sympy.S.One))
    return Formula(arguments, (*results, smallest_cell()), ((c, form.covariance),))


def site_formula(name: str) -> Formula:
    """(m_i, K_ii) → the site's share of h_i."""
    return Formula((m_i, K_ii), closed_form(name).site_field)


def free_field_formula() -> Formula:
    """m → the field of a free spin."""
    return Formula((m_i,), free_field())


def free_variance_formula() -> Formula:
    """m → the variance of a spin."""
    return Formula((m_i,), variance())


def diagonal_formula() -> Formula:
    """(m_i, m_j, K, ρ) → the pair's shares of the Hessian's entries (i, i) and (j, j), and its least cell."""
    share = bethe.hessian().diagonal
    results = (share, share.subs(SWAP, simultaneous=True), smallest_cell())
    return Formula((m_i, m_j, K, rho), results, ((c, response_covariance()),))


def coupled_field_formula() -> Formula:
    """(m_i, m_j, J) → the change in h_i that keeps two spins at their means when J couples them."""
    x, y = sympy.symbols("x y", real=True)
    share = bethe.edge_field().subs(J, bethe.stationary_coupling()).subs(rho, 1)
    ranges = dict.fromkeys((x, y, bethe.t), (-1, 1))
    safe = proved_equal(-sympy.atanh(bethe.t * y), share.xreplace(bethe.pair_moments(x, y)), ranges=ranges)
    cavity = bethe.cavity_mean().subs(SWAP, simultaneous=True)
    return Formula((m_i, m_j, J), safe.subs(y, cavity), ((bethe.t, sympy.tanh(J)),))


def series_coupling_formula() -> Formula:
    """∂S/∂C_ij → J_ij, where S is what correlations add to the entropy."""
    return Formula((_BY_COVARIANCE,), -_ENTROPY.diff(_PRODUCT))


def series_field_formula() -> Formula:
    """(m_i, ∂S/∂m_i at fixed C, Σ_j J_ij m_j) → h_i."""
    (slope,) = sympy.solve(series_coupling_formula().results - J, _BY_COVARIANCE)
    field = free_field() - _ENTROPY.diff(m_i).subs(_BY_COVARIANCE, slope)
    neighbours = sympy.Symbol("neighbours", real=True)
    return Formula((m_i, _BY_MEAN, neighbours), field.subs(J * m_j, neighbours))


def potts_field_formula() -> Formula:
    """(p_a, p_0) → the field that gives a free Potts site's state a its probability, against state 0."""
    p, reference = sympy.symbols("p p_0", positive=True)
    entropy = bethe.entropy([p, reference])
    return Formula((p, reference), entropy.diff(reference) - entropy.diff(p))
