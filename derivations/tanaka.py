"""Tanaka's information geometry of mean-field approximations, step by step."""

import math
import random
from fractions import Fraction
from itertools import combinations, pairwise, product

import numpy as np
import sympy
from mpmath import mp

from derivations.cumulants import Independent, spin_terms
from derivations.machines import Machine, divergence, independent, statistic
from derivations.page import Page
from infogeo import check_field, check_identity, check_inverse, check_term, expand
from infogeo.exact.precise import solve_spins
from infogeo.exact.series import ising_series, potts_series
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.terms import symbol

SLOW = True
SPIN = (-1, 1)
ENTROPY = "H(x) = -(1 + x)/2*log((1 + x)/2) - (1 - x)/2*log((1 - x)/2); L[i] = 1 - m[i]^2"


def machine(size: int, field: str = "h") -> Machine:
    """A machine with all pairs. Those with the same size lie on one leaf F(w)."""
    fields = {(i,): sympy.Symbol(f"{field}_{i}", real=True) for i in range(size)}
    return Machine(
        fields | {(i, j): sympy.Symbol(f"w_{i}{j}", real=True) for i, j in combinations(range(size), 2)}
    )


def entropy(means: list[sympy.Expr]) -> sympy.Expr:
    return sum(map(bethe.site_entropy, means))


def foliations(page: Page) -> None:
    page.section("The model and its two foliations")
    page.math(r"p(s) = \exp\Big[\sum_i h^i s_i + \sum_{i<j} w^{ij} s_i s_j - \psi\Big]")
    p = machine(3)
    page.identity(
        r"""For three spins, $p$ sums to 1, and the coordinates dual to $\theta = (h, w)$ are the expectations
        $\eta_i = \partial\psi/\partial h^i$ and $\eta_{ij} = \partial\psi/\partial w^{ij}$.""",
        [sum(p.p.values()), *(p.psi.diff(theta) for theta in p.theta.values())],
        [1, *map(p.eta, p.theta)],
        equation="1",
    )
    page.text(r"""A leaf $\mathcal F(w)$ holds the couplings fixed, and a leaf $\mathcal A(m)$ the means.""")
    ring, *weights = sympy.ring([f"u{n}" for n in range(8)], sympy.QQ)
    rows = [sympy.Matrix([1, *s]) for s in p.energies]
    moments = sum((row * row.T * u for row, u in zip(rows, ring.symbols, strict=True)), sympy.zeros(4))
    determinant = ring(moments.det(method="berkowitz"))
    page.check(
        r"""For three spins, $Z^4 \det(\partial m/\partial h)$ is a polynomial in the weights of the states
        with positive coefficients. So $\psi$ is strictly convex in $h$, and no two points share both
        leaves.""",
        len(determinant) > len(weights) and all(coefficient > 0 for coefficient in determinant.values()),
        "proved by exact algebra",
        equation="2, 3, 4",
    )
    scores = {
        a: {s: (energy - p.psi).diff(theta) for s, energy in p.energies.items()}
        for a, theta in p.theta.items()
    }
    pairs = [((i,), a) for i in range(3) for a in p.theta]
    page.identity(
        r"""The leaves are orthogonal. With $\ell = \log p$, the inner product of $\partial_i \ell$, which is
        tangent to $\mathcal F(w)$, with any direction $\partial_a \ell$ is $\partial_a m_i$, which vanishes
        along $\mathcal A(m)$ (three spins).""",
        [p.average(lambda s, i=i, a=a: scores[i][s] * scores[a][s]) for i, a in pairs],
        [p.eta(i).diff(p.theta[a]) for i, a in pairs],
        equation="2, 3, 4",
    )


def potentials(page: Page) -> None:
    page.section("The dual potentials and the divergence")
    page.text(r"Let $p$ and $q$ be machines of three spins on one leaf $\mathcal F(w)$, and define")
    page.math(r"\phi = \sum_i \theta^i \eta_i - \psi, \qquad D(p\|q) = \sum_s p(s) \log\frac{p(s)}{q(s)}.")
    p, q = machine(3), machine(3, "k")
    page.identity(
        r"$\phi$ is dual to $\psi$ on the leaf: $d\phi = \sum_i \theta^i\, d\eta_i$.",
        [p.phi.diff(h) for h in p.fields],
        [sum(field * mean.diff(h) for field, mean in zip(p.fields, p.means, strict=True)) for h in p.fields],
        equation="6",
    )
    kl = divergence(p.p, q.p)
    page.identity(
        r"$D(p\|q) = \psi(q) + \phi(p) - \sum_i \theta^i(q)\, \eta_i(p)$.",
        kl,
        q.psi + p.phi - p.zeeman(q),
        equation="5, 7",
    )
    page.fails(
        r"""$G(p) = \phi(p) - \sum_i \theta^i(p)\, \eta_i(p)$, with the fields of $p$, is
        $D(p\|q) - \psi(q)$.""",
        check_identity(p.phi - p.zeeman(p), kl - q.psi),
        equation="8",
    )
    gibbs = p.phi - p.zeeman(q)
    at_q = dict(zip(p.fields, q.fields, strict=True))
    page.identity(
        r"""$G(p) = \phi(p) - \sum_i \theta^i(q)\, \eta_i(p)$, with the fields of $q$, is $D(p\|q) - \psi(q)$,
        and is stationary at $p = q$.""",
        [gibbs, *(gibbs.diff(h).xreplace(at_q) for h in p.fields)],
        [kl - q.psi, 0, 0, 0],
        equation="8",
    )


def symbolic_theorem(size: int, bodies: int) -> tuple[list[sympy.Expr], sympy.Expr]:
    """A_1 to A_4 from the cumulants of U in symbols, and the fourth cumulant alone over 4!."""
    scopes = [scope for count in range(2, bodies + 1) for scope in combinations(range(size), count)]
    names = [symbol("m", i) for i in range(size)] + [symbol("J", *scope) for scope in scopes]
    _, *variables = sympy.ring(names, sympy.QQ)
    terms, fourth = spin_terms(variables[:size], dict(zip(scopes, variables[size:], strict=True)))
    return [term.as_expr() for term in terms], fourth.as_expr()


def cumulant_theorem(page: Page) -> None:
    page.section("The cumulant theorem")
    page.text(
        r"""Expand $-\phi = \sum_i H(m_i) + A_1 + A_2 + \dots$ in $w$ along $\mathcal A(m)$, about the product
        distribution $p_0$ with the same means. The score $\sum_I w^I \partial_I \ell$ along that leaf is $U$,
        the interaction energy less its projections on the constant and on each $\sigma_i = s_i - m_i$. Write
        $\kappa_k(U)$ for its cumulants under $p_0$, and $L_i = 1 - m_i^2$. Up to order 4, neither side has a
        term with more than four sites, so four spins with symbolic means and couplings decide the matter."""
    )
    theorem, fourth_cumulant = symbolic_theorem(4, 2)
    derived = [expand(4).on(4, order) for order in range(1, 5)]
    page.identity(
        r"$A_1 = \sum_I w^I \eta_I(p_0)$, $2!\,A_2 = \kappa_2(U)$ and $3!\,A_3 = \kappa_3(U)$.",
        derived[:3],
        theorem[:3],
        equation="9",
    )
    page.fails(r"The same at order 4: $4!\,A_4 = \kappa_4(U)$.", check_identity(derived[3], fourth_cumulant))
    page.identity(
        r"$4!\,A_4 = \kappa_4(U) - 3 \sum_i \langle U^2 \sigma_i \rangle^2 / L_i$.", derived[3], theorem[3]
    )
    generator = random.Random(0)
    means = [Fraction(generator.randint(-8, 8), 9) for _ in range(6)]
    couplings = {pair: Fraction(generator.randint(-9, 9), 7) for pair in combinations(range(6), 2)}
    page.check(
        """The $A_k$ above come from the library's diagrams. They are the Taylor coefficients that enumeration
        gives.""",
        expand(4).evaluate(means, couplings) == ising_series(means, couplings, 4),
        "consistent in exact arithmetic, on a random model of six spins",
    )


def weiss_and_tap(page: Page) -> None:
    page.section("Weiss and TAP")
    page.text(r"Stopping at order $n$ gives $G_n$, whose stationary points solve the mean-field equations.")
    weiss = "-sum(i, H(m[i]) + h[i]*m[i]) - sum(i<j, J[i,j]*m[i]*m[j])"
    onsager = "sum(i<j, J[i,j]^2*L[i]*L[j])/2"
    field, reaction = "h[i] + sum(j, J[i,j]*m[j])", "m[i]*sum(j, J[i,j]^2*L[j])"
    for order, name, free_energy, equation in (
        (1, "Weiss", weiss, f"m[i] = tanh({field})"),
        (2, "TAP", f"{weiss} - {onsager}", f"m[i] = tanh({field} - {reaction})"),
    ):
        verdict = check_term(free_energy, through=order, scale=-1, definitions=ENTROPY)
        page.holds(f"$G_{order}$ is the {name} free energy, `{free_energy}`.", verdict)
        page.holds(
            f"Its mean-field equation is `{equation}`.", check_field(equation, order, definitions=ENTROPY)
        )


def linear_response(page: Page) -> None:
    page.section("Linear response")
    p = machine(3)
    pairs = list(combinations(range(3), 2))
    page.identity(
        r"""The Fisher metric of the leaf is the covariance:
        $g_{ij} = \partial_i \partial_j \psi = \eta_{ij} - \eta_i \eta_j$ (three spins).""",
        [p.psi.diff(p.fields[i], p.fields[j]) for i, j in [*pairs, (0, 0)]],
        [p.eta((i, j)) - p.means[i] * p.means[j] for i, j in [*pairs, (0, 0)]],
        equation="10",
    )
    page.text(
        r"""For two spins $\phi$ is known in the means: eliminate the covariance $c$ from the exact entropy of
        the pair. So both sides of the theorem can be found separately. The Hessian of $G$ is that of $\phi$,
        since the two differ by a term linear in $m$."""
    )
    site, share, between = (entry.subs(bethe.rho, 1) for entry in bethe.hessian())
    diagonal = site + share
    swapped = diagonal.xreplace({bethe.m_i: bethe.m_j, bethe.m_j: bethe.m_i})
    hessian = sympy.Matrix([[diagonal, between], [between, swapped]])
    metric = sympy.Matrix([[1 - bethe.m_i**2, bethe.c], [bethe.c, 1 - bethe.m_j**2]])
    page.math(r"g_{ij}", metric)
    page.identity(
        r"$\partial^i \partial^j \phi = g^{ij}$, the inverse of $g_{ij}$ (two spins).",
        hessian,
        metric.inv(),
        equation="11",
    )
    page.fails(r"$\partial^i \partial^j G = g_{ij}$.", check_identity(hessian, metric), equation="12")
    page.identity(
        r"$\partial^i \partial^j G = g^{ij}$: its product with $g_{ij}$ is the identity (two spins).",
        hessian * metric,
        sympy.eye(2),
        equation="12",
    )
    page.text(r"With $G_n$ in place of $G$, this is an equation for the couplings, right to order $n$.")
    for order, formula in ((1, "-Cinv[i,j]"), (2, "-2*Cinv[i,j]/(1 + sqrt(1 - 8*m[i]*m[j]*Cinv[i,j]))")):
        verdict = check_inverse(formula, error_order=order + 1)
        page.holds(
            f"From $G_{order}$, $w^{{ij}}$ is `{formula}`, with the error `{verdict.leading_error}`.", verdict
        )


def pythagoras(page: Page) -> None:
    page.section("The Pythagorean relation")
    p, q = machine(3), machine(3, "k")
    means = sympy.symbols("m_:3", real=True)
    p_0 = independent(list(means))
    at_p = dict(zip(means, p.means, strict=True))

    def from_product(other: Machine) -> sympy.Expr:
        cross_entropy = other.psi - sum(p_0[s] * energy for s, energy in other.energies.items())
        return sympy.expand_mul(cross_entropy) - entropy(list(means))

    first_order = sum(w * math.prod(means[i] for i in a) for a, w in p.theta.items() if len(a) == 2)
    zeeman = sum(field * mean for field, mean in zip(q.fields, means, strict=True))
    page.text(r"Let $p_0$ be the product distribution with the means of $p$, again for three spins.")
    page.identity(
        r"Naive mean field minimises $D(p_0\|q)$, which is $G_1 + \psi(q)$.",
        [divergence(p_0, q.p), from_product(q)],
        [q.psi - entropy(list(means)) - zeeman - first_order] * 2,
    )
    page.identity(
        r"$D(p\|q) = D(p_0\|q) - D(p_0\|p)$.",
        divergence(p.p, q.p),
        (from_product(q) - from_product(p)).xreplace(at_p),
        equation="13",
    )
    page.identity(
        r"""What naive mean field neglects is the rest of the series:
        $D(p_0\|p) = -\phi(p) - \sum_i H(m_i) - A_1 = A_2 + A_3 + \dots$, which begins with the Onsager
        term.""",
        (from_product(p) + entropy(list(means)) + first_order).xreplace(at_p),
        -p.phi,
        equation="13",
    )


def remainder_over_onsager(strength: sympy.Rational) -> float:
    """D(p_0‖p) / A_2 for three spins whose couplings are about this strong."""
    couplings = {pair: strength * (3 + sum(pair)) / 5 for pair in combinations(range(3), 2)}
    p = Machine({(i,): sympy.Rational(tenths, 10) for i, tenths in enumerate((3, -2, 5))} | couplings)
    means = [mean.evalf(40) for mean in p.means]
    onsager = expand(2).evaluate(means, couplings)[1]
    return float((divergence(independent(means), p.p) / onsager).evalf(40))


def onsager_term(page: Page) -> None:
    strengths = [sympy.Rational(1, 10**power) for power in (1, 2, 3, 4)]
    excess = [remainder_over_onsager(strength) - 1 for strength in strengths]
    page.table(["Couplings", *map(str, strengths)], [[r"$D(p_0\Vert p)/A_2 - 1$", *excess]])
    page.check(
        r"The Onsager term $A_2$ is the leading part of $D(p_0\|p)$: the rest is smaller by a factor $w$.",
        all(8 < larger / smaller < 12 for larger, smaller in pairwise(excess)),
        "consistent with a model of three spins, at four strengths",
        equation="13",
    )


def third_order_response() -> bool:
    """Whether ∂³φ(u, u, u) is minus the third cumulant of v·s, with v = g⁻¹u, in a machine with a triple."""
    couplings = {(0, 1): Fraction(2, 5), (1, 2): Fraction(-3, 10), (0, 1, 2): Fraction(1, 2)}
    with mp.workdps(80):
        fields, u, step = mp.matrix([0.25, -0.5, 0.125]), mp.matrix([1, 2, -1]), mp.mpf(10) ** -15
        exact = solve_spins(couplings, fields, 80)

        def field_along(t: mp.mpf) -> mp.mpf:
            found = mp.findroot(
                lambda *h: list(
                    mp.matrix(solve_spins(couplings, h, 80).means) - mp.matrix(exact.means) - t * u
                ),
                tuple(fields),
                J=lambda *h: solve_spins(couplings, h, 80).covariance,
                tol=1e-70,
            )
            return mp.fdot(u, found)

        third = (field_along(step) - 2 * mp.fdot(u, fields) + field_along(-step)) / step**2
        v = mp.lu_solve(exact.covariance, u)
        cumulant = mp.fsum(
            mp.exp(mp.fdot(fields, s) + sum(w * statistic(a, s) for a, w in couplings.items()) - exact.log_z)
            * mp.fdot(v, mp.matrix(s) - mp.matrix(exact.means)) ** 3
            for s in product(SPIN, repeat=3)
        )
        return abs(third / cumulant + 1) < 1e-25


def extensions(page: Page) -> None:
    page.section("Higher-order machines and Potts spins")
    page.identity(
        """The theorem and its correction at order 4 hold for three spins with a three-body
        interaction beside their pairs.""",
        [expand(4, bodies=3).on(3, order) for order in range(1, 5)],
        symbolic_theorem(3, 3)[0],
    )
    generator = random.Random(1)
    means = [Fraction(generator.randint(-8, 8), 9) for _ in range(5)]
    couplings = {a: Fraction(generator.randint(-9, 9), 7) for n in (2, 3) for a in combinations(range(5), n)}
    page.check(
        """The cumulants, the diagrams and enumeration agree through order 4 when all pairs and triples
        interact.""",
        spin_terms(means, couplings)[0]
        == expand(4, bodies=3).evaluate(means, couplings)
        == ising_series(means, couplings, 4),
        "consistent in exact arithmetic, on a random model of five spins",
    )
    page.check(
        r"""Linear response extends to third derivatives: $\langle \sigma_i \sigma_j \sigma_k \rangle =
        -g_{ia} g_{jb} g_{kc}\, \partial^a \partial^b \partial^c \phi$.""",
        third_order_response(),
        "consistent to 25 digits, along one direction in a machine of three spins",
    )
    counts = [[generator.randint(1, 9) for _ in range(states)] for states in (2, 3, 4, 3)]
    marginals = [[Fraction(count, sum(site)) for count in site] for site in counts]
    tables = {
        (i, j): np.array([[Fraction(generator.randint(-9, 9), 7) for _ in counts[j]] for _ in counts[i]])
        for i, j in combinations(range(4), 2)
    }
    p_0 = Independent(marginals)
    energy = p_0.observable(lambda x: sum(table[x[i], x[j]] for (i, j), table in tables.items()))
    page.check(
        r"""For Potts spins, $\mathcal A$ fixes whole marginals, and the correction is
        $-3 \sum_i \mathrm{Var} \langle U^2 \mid s_i \rangle$. The cumulants, the diagrams and enumeration
        agree through order 4.""",
        p_0.terms(energy)[0]
        == expand(4, "potts").evaluate(marginals, tables)
        == potts_series(marginals, tables, 4),
        "consistent in exact arithmetic, on a random model with 2, 3, 4 and 3 states",
    )


def page() -> Page:
    page = Page("Tanaka: the information geometry of mean-field approximations", paper="Tanaka")
    page.text(
        """After T. Tanaka, 平均場近似の情報幾何 (in Japanese; the title above is a translation).
        The numbers are those of its equations. A step that is proved for a few spins is an identity in their
        symbolic parameters. [Its conjecture](tanaka_conjecture.md) has a page of its own."""
    )
    for section in (
        foliations,
        potentials,
        cumulant_theorem,
        weiss_and_tap,
        linear_response,
        pythagoras,
        onsager_term,
        extensions,
    ):
        section(page)
    return page
