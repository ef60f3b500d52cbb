"""The second half of ``sano.py``: the inverse formulas, the upper bound and the likelihood."""

from itertools import combinations

import numpy as np
import sympy
from sympy import Rational

from derivations.page import Page
from derivations.sano_forms import (
    COUPLINGS,
    FIELDS,
    HALF,
    SMALL,
    UNIT,
    K,
    corrected,
    printed_free_energy,
    recovered,
    response_covariance,
    stationary_model,
    transcribed,
)
from infogeo import TRW, Bethe, Ising, check_identity, ensembles, solve
from infogeo.symbolic.bethe import free_energy as bethe
from infogeo.symbolic.bethe.free_energy import J, c, m_i, m_j, rho


def bethe_inverse(p: Page) -> None:
    """Equations (13) and (14)."""
    p.section("The Bethe inverse")
    p.text(
        "Setting the off-diagonal entry equal to the measured $K = (C^{-1})_{ij}$ gives a quadratic for $c$."
    )
    p.math(r"c^* = -\frac{2KL_iL_j}{1 + D}, \qquad D = \sqrt{1 + 4L_iL_jK^2}")
    root = response_covariance(K)
    entry = bethe.hessian().off_diagonal.subs(rho, 1)
    p.identity("$c^*$ solves it.", entry.subs(c, root), K, equation="14", domain=UNIT)
    p.text(
        r"Then $\partial F/\partial c = 0$ gives $J = \mathrm{IP}(c^*)$, the coupling of an isolated pair:"
    )
    p.math(r"\mathrm{IP}(c) = \tfrac14\ln\frac{q_{ij}(+,+)\,q_{ij}(-,-)}{q_{ij}(+,-)\,q_{ij}(-,+)}")
    coupling, d = bethe.stationary_coupling().subs(rho, 1).subs(c, root), sympy.Symbol("D")
    domain = SMALL | {K: (-HALF, HALF)}
    p.text("The paper's closed form, as transcribed, is")
    p.math("J", transcribed(K, d))
    p.fails(
        "The transcribed form, with $D$ as above.",
        check_identity(transcribed(K), coupling, domain=domain),
        equation="13, 14",
    )
    p.text("It takes the root of $D$ twice, has the other sign, and puts $m_im_j$ under a root. Corrected:")
    p.math("J", corrected(K, d))
    p.identity(
        r"The corrected form is $\mathrm{IP}(c^*)$.", corrected(K), coupling, equation="13, 14", domain=domain
    )
    chain = Ising({(0, 1): 0.7, (1, 2): -0.4}, [0.3, -0.2, 0.5])
    exact = solve(chain)
    wrong, right = (
        recovered(form(K), chain, exact.means, exact.covariance) for form in (transcribed, corrected)
    )
    p.check(
        "From the exact moments of the chain with $h = (0.3, -0.2, 0.5)$ and $J = (0.7, -0.4)$, the "
        "transcribed "
        f"form gives ${wrong[0].real:.3f} \\pm {abs(wrong[0].imag):.3f}i$ for $J_{{01}}$. The corrected "
        "one gives both couplings.",
        np.abs(right - chain.edges.weights).max() < 1e-12,
        "consistent to 12 digits",
        equation="13",
    )


def upper_bound(p: Page) -> None:
    """Figure 1 and equation (15)."""
    p.section("Edge appearances and the upper bound")
    total = Rational(1, 3) + 3 * Rational(2, 3) + 1
    p.check(
        r"The transcribed $\rho = (1/3, 2/3, 2/3, 2/3, 1)$, as frequencies of the edges in spanning "
        r"trees. Each "
        r"spanning tree has $N - 1$ edges, so the $\rho$ must add up to $N - 1$.",
        not total.is_integer,
        f"this form fails: they add up to {total}, which is no whole number",
        equation="figure 1",
    )
    trees = [[(0, 1), (1, 2), (2, 3)], [(0, 1), (0, 3), (2, 3)], [(1, 2), (0, 2), (0, 3)]]
    appearances = {
        edge: Rational(sum(edge in tree for tree in trees), 3) for edge in sorted(set().union(*trees))
    }
    p.text("Three spanning trees of a square with a diagonal give, for example,")
    p.math(r", \quad ".join(rf"\rho_{{{i}{j}}} = {value}" for (i, j), value in appearances.items()))
    entropy_only = dict.fromkeys([*COUPLINGS.values(), *FIELDS], 0)
    p.identity(
        "These add up to 3, and the entropy in $F$ is the average of the three trees' entropies.",
        [sum(appearances.values()), printed_free_energy(4, appearances).xreplace(entropy_only)],
        [3, sum(printed_free_energy(4, dict.fromkeys(tree, 1)).xreplace(entropy_only) for tree in trees) / 3],
        equation="figure 1, 15",
        domain=SMALL,
    )
    p.text(r"No distribution with a tree's marginals has more entropy than the tree, so $\ln Z \le -\min F$.")
    models = [ensembles.random_graph(12, 4, coupling=2**k / 8, field=0.5, seed=k) for k in range(10)]
    p.check(
        r"$Z \le Z^{\mathrm{TRW}}$ with the default $\rho$.",
        all(solve(each).log_z <= solve(each, TRW()).log_z for each in models),
        "consistent on 10 random graphs, with couplings up to 64",
        equation="15",
    )
    lopsided = Ising(dict.fromkeys(combinations(range(4), 2), 0.5) | {(i, i + 1): 0.1 for i in range(3, 15)})
    exact, uniform, default = (solve(lopsided, method) for method in (None, TRW("uniform"), TRW()))
    p.check(
        r"The uniform $\rho = (N - 1)/|E|$ of the paper's experiment is valid on its grid, but not on "
        r"every graph. "
        f"Four spins all coupled by 0.5, with a tail of 12 edges of 0.1, have $\\ln Z = {exact.log_z:.6f}$. "
        f"Uniform $\\rho$ gives {uniform.log_z:.6f}, which is no bound, and the default "
        f"gives {default.log_z:.6f}.",
        uniform.log_z < exact.log_z < default.log_z
        and solve(ensembles.grid(7), TRW("uniform")).bound == "upper",
        "consistent with exact enumeration",
        equation="15",
    )


def trw_inverse(p: Page) -> None:
    """Equations (17) and (18)."""
    p.section("The tree-reweighted inverse")
    p.text(
        r"The Hessian's entry and the stationary coupling are both proportional to $\rho$. So, "
        r"with $\tilde K = K/\rho$,"
    )
    p.math(
        r"J = \rho\,\mathrm{IP}(c^*), \qquad c^* = -\frac{2\tilde KL_iL_j}{1 + \tilde D}, "
        r"\qquad \tilde D = \sqrt{1 + 4L_iL_j\tilde K^2}"
    )
    domain = SMALL | {K: (-HALF / 2, HALF / 2), rho: (HALF, 1)}
    root = response_covariance(K / rho)
    p.identity(
        "$c^*$ makes the entry equal to $K$.",
        bethe.hessian().off_diagonal.subs(c, root),
        K,
        equation="18",
        domain=domain,
    )
    coupling = bethe.stationary_coupling().subs(c, root)
    p.fails(
        r"The transcribed form, which is $\rho$ times the transcribed (13) at $\tilde K$.",
        check_identity(rho * transcribed(K / rho), coupling, domain=domain),
        equation="17, 18",
    )
    p.identity(
        r"$\rho$ times the corrected (13) at $\tilde K$ is $\rho\,\mathrm{IP}(c^*)$.",
        rho * corrected(K / rho),
        coupling,
        equation="17, 18",
        domain=domain,
    )
    grid = ensembles.grid(4, coupling=0.6, field=0.3)
    errors = []
    for method in Bethe(), TRW(0.625):
        forward = solve(grid, method, tolerance=1e-13)
        found = recovered(
            rho * corrected(K / rho), grid, forward.means, forward.covariance, getattr(method, "rho", 1)
        )
        errors.append(np.abs(found - grid.edges.weights).max())
    p.check(
        "Each inverse formula undoes the linear response of its own forward solver.",
        max(errors) < 1e-9,
        "consistent on a 4×4 grid to 9 digits",
        equation="13, 17",
    )


def likelihood(p: Page) -> None:
    """Equation (19)."""
    p.section("The likelihood bound and its maximiser")
    p.math(
        r"l = -\langle E\rangle_{\mathrm{data}} - \ln Z \ \ge\ -\langle E\rangle_{\mathrm{data}} - \ln "
        r"Z^{\mathrm{TRW}} = l^{\mathrm{TRW}}"
    )
    p.text(r"The bound is concave. Its slope in $h_i$ vanishes where the solution's $m_i$ is the data's.")
    measured = sympy.Symbol("C_ij", real=True)
    slope = (J * (measured + m_i * m_j) + bethe.edge_free_energy()).diff(J)
    p.identity(
        r"Where the means match, the slope of $l^{\mathrm{TRW}}$ in $J_{ij}$ is $C_{ij} - c_{ij}$, which "
        r"vanishes "
        r"at $J = \rho\,\mathrm{IP}(C_{ij})$.",
        slope,
        measured - c,
        equation="19",
    )
    truth, weight = ensembles.grid(4, coupling=(0, 0.6), field=0.3), 0.625
    data, (first, second, _) = solve(truth), truth.edges
    root = response_covariance(K / rho)
    candidates = {
        r"$\rho\,\mathrm{IP}(C_{ij})$": data.covariance[first, second],
        r"$\rho\,\mathrm{IP}(c^*)$, which is (17)": recovered(
            root, truth, data.means, data.covariance, weight
        ).real,
    }
    scores = {}
    for name, covariances in candidates.items():
        fitted = stationary_model(truth, data.means, covariances, weight)
        gain = (
            fitted.fields @ data.means
            + np.sum(fitted.dense() * (data.covariance + np.outer(data.means, data.means))) / 2
        )
        scores[name] = (gain - solve(fitted, TRW(weight)).log_z, gain - solve(fitted).log_z)
    p.text(r"With the exact moments of an attractive 4×4 grid as the data, and $\rho = 15/24$:")
    p.table(
        ["Couplings", r"$l^{\mathrm{TRW}}$", "$l$"],
        [[name, *(f"{v:.4f}" for v in pair)] for name, pair in scores.items()],
    )
    maximiser, closed_form = scores.values()
    p.check(
        r"$l \ge l^{\mathrm{TRW}}$.",
        all(low <= true for low, true in scores.values()),
        "consistent on both fits",
        equation="19",
    )
    p.check(
        "The reading that (17) maximises the bound. Equation (17) comes from linear response instead.",
        closed_form[0] < maximiser[0] - 1e-3,
        rf"this form fails: $\rho\,\mathrm{{IP}}(C_{{ij}})$ "
        rf"scores {maximiser[0] - closed_form[0]:.4f} higher",
        equation="19",
    )
