"""The Bethe free energy is the sum of the two-site diagrams of the Plefka expansion."""

import sympy
from sympy.polys.ring_series import rs_integrate, rs_tanh, rs_trunc

from derivations.page import Page
from infogeo import check_term, expand
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import J, c, m_i, m_j, rho, t
from infogeo.symbolic.terms import symbol
from infogeo.verify.evaluation.to_sympy import as_text

ORDER = 8
SHOWN = 5


def bethe_series() -> list[sympy.Expr]:
    """The coefficients of J, J², … in an edge's share of −F, once c is eliminated."""
    ring, coupling, covariance, slope, mean_i, mean_j = sympy.ring([J, c, t, m_i, m_j], sympy.QQ)
    # The quadratic is scaled to be (root − c) at J = 0, so each pass fixes one more order of the root.
    improved = ring(bethe.covariance_quadratic().as_expr() + c).compose(
        slope, rs_tanh(coupling, coupling, ORDER)
    )
    root = ring.zero
    for order in range(2, ORDER + 1):
        root = rs_trunc(rs_trunc(improved, coupling, order).compose(covariance, root), coupling, order)
    share = rs_integrate(root + mean_i * mean_j, coupling)
    return [share.coeff_wrt(coupling, order).as_expr() for order in range(1, ORDER + 1)]


def two_site_diagram(order: int) -> sympy.Expr:
    """The coefficient of J_ij^order for one pair. The library sums over both orders of its sites."""
    (term,) = (term for term in expand(order).terms(order, "distinct") if term.diagram.size == 2)
    return 2 * term.coefficient.xreplace({symbol("m", 0): m_i, symbol("m", 1): m_j})


def page() -> Page:
    page = Page("How Plefka and Bethe relate")
    page.text(
        """The Bethe free energy has one term for each site and one for each edge. The Plefka expansion, with
        sums over distinct sites, has one diagram on two sites at each order. Those diagrams sum to the edge's
        term."""
    )
    page.section("The edge's term as a series")
    page.text(r"With $I$ the mutual information of a pair with covariance $c$, an edge adds to $-F$ the term")
    page.math(r"f(J) = \max_c \big[ J (c + m_i m_j) - I(m_i, m_j, c) \big].")
    share = -bethe.edge_free_energy().subs(rho, 1)
    page.identity(
        r"""At fixed $c$ its derivative by $J$ is $c + m_i m_j$, and it is 0 at $J = c = 0$. So $f$ is the
        integral of $c(J) + m_i m_j$, where $c(J)$ is the stationary covariance.""",
        [share.diff(J), share.subs({J: 0, c: 0})],
        [c + m_i * m_j, 0],
    )
    page.text(r"With $t = \tanh J$, that covariance is the root that vanishes with $J$ of")
    page.math(sympy.collect(bethe.covariance_quadratic().as_expr(), c, sympy.factor), "0")
    series = bethe_series()
    variances = (1 - m_i**2) * (1 - m_j**2)
    page.text("Solving it order by order and integrating gives, with $L_i = 1 - m_i^2$:")
    named = [
        series[0],
        *(sympy.Symbol("L_i") * sympy.Symbol("L_j") * sympy.factor(f / variances) for f in series[1:]),
    ]
    page.table(["Order", "Coefficient of $f$"], enumerate(named[:SHOWN], 1))

    page.section("The two-site diagrams")
    page.identity(
        f"Through order {ORDER}, the coefficient of $J^k$ in $f$ is that of the two-site diagram of $A_k$.",
        series,
        [two_site_diagram(order) for order in range(1, ORDER + 1)],
    )
    page.identity(
        rf"At zero magnetisation they sum to $\log \cosh J$, through order {ORDER}.",
        sum(two_site_diagram(k).subs({m_i: 0, m_j: 0}) * J**k for k in range(1, ORDER + 1)),
        sympy.series(sympy.log(sympy.cosh(J)), J, n=ORDER + 1).removeO(),
    )

    page.section("What Bethe leaves out")
    diagrams = {k: [term.diagram for term in expand(k).terms(k, "distinct")] for k in range(1, ORDER + 1)}
    page.table(
        ["Order", *map(str, diagrams)], [["Other diagrams", *(len(each) - 1 for each in diagrams.values())]]
    )
    page.check(
        f"""Through order {ORDER}, every other diagram has a cycle through three or more sites. So it vanishes
        on a tree, where Bethe is exact.""",
        all(d.size == 2 or len(d.skeleton) >= d.size for each in diagrams.values() for d in each),
        "proved by listing the diagrams",
    )
    pairs = as_text(sum(f * J**k for k, f in enumerate(series[:3], 1)))
    text = pairs.replace("m_i", "m[i]").replace("m_j", "m[j]").replace("J", "J[i,j]")
    verdict = check_term(f"sum(i<j, {text})", through=3)
    page.check(
        "As a formula for $A_1 + A_2 + A_3$, the Bethe series lacks the triangle and nothing else.",
        [(found.kind, found.diagram) for found in verdict.discrepancies] == [("missing", "triangle")],
        "proved for every N, diagram by diagram",
    )
    page.code(verdict)
    return page
