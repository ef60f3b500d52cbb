"""Sano's solution of the inverse Ising problem in the tree-reweighted approximation."""

from itertools import product

import sympy
from sympy import Expr, atanh, exp, log, sqrt

from derivations.page import Page
from derivations.sano_forms import (
    APPEARANCES,
    CHAIN,
    COUPLINGS,
    COVARIANCES,
    FIELDS,
    MEANS,
    SMALL,
    TRIANGLE,
    UNIT,
    average,
    energy,
    on_edge,
    printed_free_energy,
    trial,
    x,
    y,
)
from derivations.sano_inverse import bethe_inverse, likelihood, trw_inverse, upper_bound
from infogeo import Ising, solve
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import PAIRS, SPINS, J, c, h, m_i, m_j, rho, t

SLOW = True


def page() -> Page:
    """The derivation, in the paper's order."""
    p = Page("Sano: the inverse Ising problem in the tree-reweighted approximation", paper="Sano")
    p.text("""
        T. Sano, *A solution to the inverse Ising problem in tree-reweighted approximation* (2018). The
        equation numbers are the paper's. We worked from a machine transcription of it, so a form that
        fails here may be the transcription's. The expressions come from `infogeo.symbolic.bethe`, which
        the solvers are compiled from. Throughout, $L_i = 1 - m_i^2$.
        """)
    steps = (
        model,
        marginals,
        free_energy,
        fixed_point,
        response,
        bethe_inverse,
        upper_bound,
        trw_inverse,
        likelihood,
    )
    for step in steps:
        step(p)
    return p


def model(p: Page) -> None:
    """Equations (1) to (4)."""
    p.section("The model and its likelihood")
    p.math(r"E(s) = -\sum_{\langle ij\rangle} J_{ij}s_is_j - \sum_i h_is_i, \qquad P(s) = e^{-E(s)}/Z")
    weights = {spins: exp(-energy(spins, TRIANGLE)) for spins in product(SPINS, repeat=3)}
    z = sum(weights.values())
    example = Ising({(0, 1): 0.7, (1, 2): -0.4, (0, 2): 0.2}, [0.3, -0.2, 0.5])
    values = dict(zip(FIELDS, example.fields, strict=False)) | {
        COUPLINGS[e]: w for e, w in example.interactions()
    }
    p.check(
        "This is the library's convention: the sum $Z$ over all states is what `solve` returns.",
        abs(log(z.subs(values)) - solve(example).log_z) < 1e-13,
        "consistent on a triangle to 13 digits",
        equation="1, 2, 3",
    )
    data = dict(zip(weights, [*sympy.symbols("f_:7"), 1 - sum(sympy.symbols("f_:7"))], strict=True))
    likelihood = average(data, lambda s: log(weights[s] / z))
    p.identity(
        r"For any frequencies of the states of a triangle, the mean of $\ln P$ "
        r"is $-\langle E\rangle - \ln Z$.",
        likelihood,
        -average(data, lambda s: energy(s, TRIANGLE)) - log(z),
        equation="4",
    )


def marginals(p: Page) -> None:
    """Equations (5) to (7)."""
    p.section("The trial distribution")
    p.math(
        "q_i(s_i)",
        r"\tfrac12(1 + m_is_i), \qquad q_{ij}(s_i, s_j)",
        r"q_i(s_i)\,q_j(s_j) + \tfrac14 c_{ij}s_is_j",
    )
    site = {(spin,): bethe.site_marginal(spin) for spin in SPINS}
    p.identity(
        "$q_i$ is normalised and has the mean $m_i$.",
        [sum(site.values()), average(site, sum)],
        [1, m_i],
        equation="6",
    )
    pair = {spins: bethe.pair_marginal(*spins) for spins in PAIRS}
    p.identity(
        "$q_{ij}$ has the marginals $q_i$ and $q_j$, and the covariance $c_{ij}$.",
        [pair[1, 1] + pair[1, -1], pair[1, 1] + pair[-1, 1], sum(pair.values()), average(pair, sympy.prod)],
        [bethe.site_marginal(1, m_i), bethe.site_marginal(1, m_j), 1, c + m_i * m_j],
        equation="7",
    )
    p.math(r"Q(s) \propto \prod_i q_i \prod_{\langle ij\rangle} \frac{q_{ij}}{q_i\,q_j}")
    chain = trial(CHAIN)
    p.identity(
        "On a chain of three spins, $Q$ is normalised and its pair marginals are the $q_{ij}$.",
        [sum(q for s, q in chain.items() if (s[i], s[j]) == spins) for i, j in CHAIN for spins in PAIRS],
        [on_edge(pair[spins], *edge) for edge in CHAIN for spins in PAIRS],
        equation="5",
        domain=SMALL,
    )
    p.identity(
        r"On a triangle it adds up to $1 + c_{01}c_{12}c_{02}/L_0L_1L_2$. This is where the "
        r"approximation enters.",
        sum(trial(TRIANGLE).values()),
        1
        + sympy.prod(COVARIANCES[edge] / (1 - mean**2) for edge, mean in zip(TRIANGLE, MEANS, strict=False)),
        equation="5",
        domain=SMALL,
    )


def free_energy(p: Page) -> None:
    """Equations (8) and (16)."""
    p.section("One free energy")
    p.math(
        "F",
        r"-\sum_{\langle ij\rangle} J_{ij}(c_{ij} + m_im_j) - \sum_i h_im_i - \sum_{\langle "
        r"ij\rangle} \rho_{ij}H[q_{ij}]"
        r" - \sum_i \Big(1 - \sum_j \rho_{ij}\Big)H[q_i]",
    )
    chain = trial(CHAIN)
    p.identity(
        r"With $\rho = 1$ this is Bethe's free energy. On the chain it is $\langle E\rangle_Q - H[Q]$, which "
        r"is $D(Q \Vert P) - \ln Z$.",
        printed_free_energy(3, dict.fromkeys(CHAIN, 1)),
        average(chain, lambda s: energy(s, CHAIN) + sympy.expand_log(log(chain[s]), force=True)),
        equation="8",
        domain=SMALL,
    )
    sites = sum(bethe.site_free_energy().xreplace({m_i: MEANS[i], h: FIELDS[i]}) for i in range(3))
    p.identity(
        r"On a triangle with any $\rho$, it is a sum of $-h_im_i - H[q_i]$ for each site "
        r"and $-J_{ij}(c_{ij} + "
        r"m_im_j) + \rho_{ij}I_{ij}$ for each edge, where $I$ is the mutual information. So each step below "
        "concerns one edge.",
        printed_free_energy(3, {edge: APPEARANCES[edge] for edge in TRIANGLE}),
        sites + sum(on_edge(bethe.edge_free_energy(), *edge) for edge in TRIANGLE),
        equation="16",
        domain=SMALL,
    )


def fixed_point(p: Page) -> None:
    """Equations (9) and (10)."""
    p.section("The fixed point")
    p.text(r"With $t = \tanh(J/\rho)$, the exponential of $\partial F/\partial c = 0$ is a quadratic:")
    p.math(bethe.covariance_quadratic().as_expr().collect(c, sympy.factor), "0")
    p.text("Let $x$ and $y$ be the means that the two spins have before the edge couples them. Then")
    moments = bethe.pair_moments(x, y)
    p.math(
        r", \qquad ".join(f"{sympy.latex(name)} = {sympy.latex(value)}" for name, value in moments.items())
    )

    def at_pair(expression: Expr) -> Expr:
        return (
            expression.subs(J, rho * atanh(t)).xreplace(moments).replace(log, lambda q: log(sympy.factor(q)))
        )

    p.identity(
        r"These moments satisfy $\partial F/\partial c = 0$, and $c$ is the root that stays finite "
        r"as $t \to 0$.",
        [at_pair(bethe.covariance_condition()), at_pair(bethe.stationary_covariance())],
        [0, moments[c]],
        domain=UNIT,
    )
    p.text("Eliminating $y$ leaves a quadratic for $x$. The paper writes its root as")
    printed = (1 - t**2 - sqrt((1 - t**2) ** 2 - 4 * t * (m_i - m_j * t) * (m_j - m_i * t))) / (
        2 * t * (m_j - m_i * t)
    )
    p.math("f(m_i, m_j, t)", printed)
    p.identity("$f(m_i, m_j, t) = x$.", at_pair(printed), x, equation="10", domain=UNIT)
    p.math("f(m_i, m_j, t)", bethe.cavity_mean())
    p.identity(
        "The library uses this second form, which is not 0/0 at $t = 0$ or at $m_i = m_j = 0$.",
        bethe.cavity_mean(),
        printed,
        equation="10",
        domain=UNIT,
    )
    p.identity(
        r"A site adds $\mathrm{atanh}\,m_i - h_i$ to $\partial F/\partial m_i$, and each of its edges adds "
        r"$-\rho\,\mathrm{atanh}(ty)$, where $y = f(m_j, m_i, t)$. With $\rho = 1$ that is the fixed "
        r"point below.",
        [bethe.site_field(), at_pair(bethe.edge_field())],
        [atanh(m_i) - h, -rho * atanh(t * y)],
        equation="9",
        domain=UNIT,
    )
    p.math("m_i", r"\tanh\Big[h_i + \sum_j \rho_{ij}\,\mathrm{atanh}\big(t_{ij}f(m_j, m_i, t_{ij})\big)\Big]")


def response(p: Page) -> None:
    """Equations (11) and (12)."""
    p.section("Linear response")
    weights = {spins: exp(-energy(spins, TRIANGLE)) for spins in product(SPINS, repeat=3)}
    z = sum(weights.values())
    first, second, both = (
        average(weights, lambda s, at=at: sympy.prod(s[i] for i in at)) / z for at in ([0], [1], [0, 1])
    )
    p.identity(
        r"On a triangle, $\partial m_0/\partial h_1 = C_{01}$.",
        first.diff(FIELDS[1]),
        both - first * second,
        equation="11",
    )
    hessian = bethe.hessian()
    gap = (1 - m_i**2) * (1 - m_j**2) - c**2
    p.text(r"So $C^{-1}$ is $\partial h/\partial m$: the Hessian of $F$, once each $c_{ij}$ is eliminated.")
    p.math(
        r"(C^{-1})_{ij} = -\frac{\rho_{ij}c_{ij}}{L_iL_j - c_{ij}^2}, "
        r"\qquad (C^{-1})_{ii} = \frac1{L_i}\Big(1 + \sum_j \frac{\rho_{ij}c_{ij}^2}{L_iL_j - c_{ij}^2}\Big)"
    )
    p.identity(
        "These are the Schur complements of the second derivatives of $F$.",
        list(hessian),
        [1 / (1 - m_i**2), rho * c**2 / gap / (1 - m_i**2), -rho * c / gap],
        equation="12",
        domain=SMALL,
    )
    chain, matrix = trial(CHAIN), sympy.diag(*(hessian.site.subs(m_i, mean) for mean in MEANS[:3]))
    for i, j in CHAIN:
        matrix[i, j] = matrix[j, i] = on_edge(hessian.off_diagonal.subs(rho, 1), i, j)
        matrix[i, i] += on_edge(hessian.diagonal.subs(rho, 1), i, j)
        matrix[j, j] += on_edge(hessian.diagonal.xreplace({rho: 1, m_i: m_j, m_j: m_i}), i, j)
    covariance = sympy.Matrix(
        3, 3, lambda i, j: sympy.cancel(average(chain, lambda s: s[i] * s[j]) - MEANS[i] * MEANS[j])
    )
    p.identity(
        r"On the chain, with $\rho = 1$, that matrix is the inverse of the exact covariance.",
        matrix * covariance,
        sympy.eye(3),
        equation="12",
        domain=SMALL,
    )
