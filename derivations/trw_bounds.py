"""The two certificates that keep TRW an upper bound on ln Z before it has converged."""

from itertools import combinations

import numpy as np
import sympy
from sympy import exp, log

from derivations.page import Page
from infogeo import Potts, ensembles, solve
from infogeo.forward.bethe.spins.cavity import GivenMessages, ReweightedIsing
from infogeo.forward.bethe.tables.marginals import Cells
from infogeo.forward.bethe.tables.polytope import of_potts
from infogeo.graphs.appearance import edge_appearance
from infogeo.graphs.graph import graph_of
from infogeo.symbolic.bethe import beliefs, bounds, messages
from infogeo.symbolic.bethe.beliefs import H, a, b, u
from infogeo.symbolic.bethe.free_energy import END_COUNT, PAIR_COUNT, PAIRS, SITE_COUNT, SPINS, h, m_i, rho
from infogeo.symbolic.bethe.marginals import gain, theta
from infogeo.symbolic.bethe.messages import K

TRIALS = 200
q_i, q_j, q_ij = sympy.symbols("q_i q_j q_ij", positive=True)


def page() -> Page:
    page = Page("The TRW bound away from convergence")
    page.text(
        r"""At its minimum the tree-reweighted free energy bounds $\ln Z$ from above. A solver only comes near
        that minimum, so for valid $\rho$ it reports a bound that holds wherever it stops. There is one for
        tables, and one for the messages of spins. The identities below are checked on the expressions that
        the solvers compile, from `infogeo.symbolic.bethe`. The four inequalities are standard ones, which are
        named with their conditions and are not checked by machine. Rounding error is left out."""
    )
    _for_tables(page)
    _for_spins(page)
    return page


def _for_tables(page: Page) -> None:
    page.section("What is assumed")
    page.text(
        r"""The model is $Z = \sum_x e^{\theta(x)}$ with
        $\theta(x) = \sum_i \theta_i(x_i) + \sum_{ij} \theta_{ij}(x_i, x_j)$. A cell is one entry of a site's
        or a pair's table. It is forbidden if its $\theta$ is $-\infty$."""
    )
    page.text(
        r"""- The beliefs $q_i$ are positive and each sums to 1. The $q_{ij}$ are positive on allowed cells,
          and nowhere negative. **Their margins need not agree with the $q_i$.**
        - The multipliers $\lambda_{ij}(x_i)$, one for each state at each end of an edge, are any numbers.
        - The $\rho_{ij} > 0$ are valid: there are forests $T$ with weights $w_T > 0$ that sum to 1, and
          $\rho_{ij}$ is the weight of those that hold the edge. A $\rho$ that is at most a valid one is valid
          too, since a forest less an edge is a forest."""
    )

    page.section("The model in terms of the beliefs")
    page.identity(
        r"""A site's entropy counts $c_i = 1 - \sum_j \rho_{ij}$ times in the free energy, and a pair's
        $\rho_{ij}$ times.""",
        [SITE_COUNT, END_COUNT, PAIR_COUNT],
        [1, -rho, rho],
    )
    page.text("Define the gain of each allowed cell:")
    page.math(
        r"g_i = \theta_i - c_i \ln q_i - \sum_j \lambda_{ij}(x_i), \qquad "
        r"g_{ij} = \theta_{ij} - \rho_{ij} \ln q_{ij} + \lambda_{ij}(x_i) + \lambda_{ji}(x_j)."
    )
    first, second = sympy.symbols("lambda_i lambda_j", real=True)
    pair = gain(theta, PAIR_COUNT, log(q_ij)) + first + second
    ends = gain(0, END_COUNT, log(q_i)) - first + gain(0, END_COUNT, log(q_j)) - second
    page.identity(
        r"""The multipliers cancel edge by edge. A site's $\theta_i$ exceeds its share of the gains by
        $\ln q_i$, and an edge's $\theta_{ij}$ exceeds its share by $\rho_{ij} \ln (q_{ij}/q_i q_j)$.""",
        [theta - gain(theta, SITE_COUNT, log(q_i)), theta - pair - ends],
        [log(q_i), rho * log(q_ij / (q_i * q_j))],
    )
    page.text(
        r"""**Inequality 1: no gain exceeds the greatest in its table.** Let $G$ be the sum of those greatest
        gains, over all sites and pairs. Then, with sums over the states that have no forbidden cell,"""
    )
    page.math(r"Z \le e^G \sum_x \prod_i q_i \prod_{ij} \Big(\frac{q_{ij}}{q_i q_j}\Big)^{\rho_{ij}}.")

    page.section("From the graph to its forests")
    page.text(
        r"""Let $Q_T(x) = \prod_i q_i \prod_{ij \in T} q_{ij}/q_i q_j$. Each $q_i$ has the exponent
        $\sum_T w_T = 1$ in $\prod_T Q_T^{w_T}$, and each edge's ratio has $\rho_{ij}$. So that product is the
        summand above."""
    )
    page.text(
        r"""**Inequality 2: Hölder's**, which needs $Q_T \ge 0$, and weights that are positive and sum to 1.
        Putting back the forbidden states adds nothing negative."""
    )
    page.math(r"\ln \sum_x \prod_T Q_T^{w_T} \le \sum_T w_T \ln \sum_x Q_T.")

    page.section("Summing a forest from its leaves")
    logs = {bounds.log_pair: log(q_ij), bounds.log_site: log(q_i), bounds.log_leaf: log(q_j)}
    page.identity(
        r"""A leaf $j$ with the neighbour $i$ brings the factor $q_{ij}/q_i$ to $Q_T$, and no other factor
        depends on $x_j$.""",
        [exp(bounds.disagreement().xreplace(logs)), q_j * q_ij / (q_i * q_j)],
        [q_ij / q_i] * 2,
    )
    page.text(r"Summing over $x_j$ turns it into $e^{d_{ij}(x_i)}$, with the disagreement")
    page.math(r"d_{ij}(x_i) = \ln \sum_{x_j} q_{ij}(x_i, x_j) - \ln q_i(x_i).")
    page.text(
        r"""**Inequality 3: no disagreement exceeds $D_{ij}$**, the greatest over the states of both ends. The
        other factors are not negative, so the leaf can be removed at the cost of $e^{D_{ij}}$. In the end
        only roots are left, whose $q_i$ sum to 1. So $\ln \sum_x Q_T \le \sum_{ij \in T} D_{ij}$, and the
        weights of the forests that hold an edge add up to its $\rho_{ij}$."""
    )

    page.section("The certificate for tables")
    page.math(r"\ln Z \le G + \sum_{ij} \rho_{ij} D_{ij}")
    page.text(
        r"""At a stationary point the gains are level in each table and the margins agree. Then $D_{ij} = 0$,
        and $G = \sum q\, g = -F$, so the certificate is the TRW value itself."""
    )
    _try(page, "Potts models, some with a forbidden pair, at random beliefs and multipliers", _random_cells)


def _for_spins(page: Page) -> None:
    page.section("The certificate for spins")
    page.text(
        r"""Take any messages $u_{ij}$. With $K = J_{ij}/\rho_{ij}$, the fields
        $H_i = h_i + \sum_j \rho_{ij} u_{ij}$ and the cavity fields $a = H_i - u_{ij}$ and $b = H_j - u_{ji}$,
        choose"""
    )
    page.math(
        r"q_i = \frac{e^{H_i s_i}}{Z_i}, \qquad q_{ij} = \frac{e^{K s_i s_j + a s_i + b s_j}}{Z_{ij}}, "
        r"\qquad \lambda_{ij}(s_i) = \rho_{ij}\, a\, s_i."
    )
    site, other, normaliser, H_j = sympy.symbols("n_i n_j n_ij H_j", real=True)
    total = beliefs.site_belief().subs(theta, h)

    def edge_gains(s_i: int, s_j: int) -> sympy.Expr:
        """The pair's gain and the edge's shares of its sites', less the ρ u s that the sites account for."""
        found = gain(rho * K * s_i * s_j, PAIR_COUNT, log(messages.pair_weight(s_i, s_j)) - normaliser)
        found += beliefs.multiplier(a * s_i + b * s_j)
        for spin, field, cavity, log_z in ((s_i, H, a, site), (s_j, H_j, b, other)):
            found += gain(0, END_COUNT, field * spin - log_z) - beliefs.multiplier(cavity * spin)
            found -= beliefs.end_gain().subs(u, field - cavity) * spin
        return found

    page.identity(
        r"""No gain depends on the spins. Once the terms $\rho_{ij} u_{ij} s_i$ are moved from the edges to
        their sites, a site's share of $G$ is $\ln Z_i$, and an edge's is
        $\rho_{ij} (\ln Z_{ij} - \ln Z_i - \ln Z_j)$.""",
        [
            *(gain(h * s, SITE_COUNT, total * s - site) + beliefs.incoming * s for s in SPINS),
            *(edge_gains(*pair) for pair in PAIRS),
            beliefs.edge_log_z(normaliser, site, other),
        ],
        [site] * 2 + [rho * (normaliser - site - other)] * 5,
    )
    page.text(r"An update would replace $u_{ij}$ by")
    page.math(r"u_{ij} + \varepsilon_{ij}", r"\frac12 \ln \frac{\cosh(K + b)}{\cosh(K - b)}.")
    sent = log(sympy.cosh(K + b) / sympy.cosh(K - b)) / 2
    up, down = (sum(messages.pair_weight(s_i, s_j) for s_j in SPINS) for s_i in SPINS)
    page.identity(
        r"""That is the compiled message. The margin of $q_{ij}$ is the belief of a spin in $a$ plus that
        message, which is the field $H_i + \varepsilon_{ij}$.""",
        [messages.message(), log(up / down) / 2],
        [sent, a + sent],
    )
    error = bounds.error
    page.identity(
        r"""So $d_{ij}(s)$ vanishes at $\varepsilon = 0$, and its derivative by $\varepsilon$ is $s - m$,
        where $m = \tanh(H_i + \varepsilon)$.""",
        [
            *(bounds.spin_disagreement(s).subs(error, 0) for s in SPINS),
            *(bounds.spin_disagreement(s).diff(error) for s in SPINS),
        ],
        [0, 0, *(bounds.spin_slope(s).subs(m_i, sympy.tanh(H + error)) for s in SPINS)],
    )
    page.text(
        r"""**Inequality 4: the mean value theorem.** The disagreement is smooth in $\varepsilon$, and
        $|s - m| \le 2$ since $|m| \le 1$. So $d_{ij} \le 2 |\varepsilon_{ij}|$, and the certificate for
        tables gives"""
    )
    page.math(
        r"\ln Z \le \sum_i \ln Z_i + \sum_{ij} \rho_{ij} \Big[\ln \frac{Z_{ij}}{Z_i Z_j} "
        r"+ 2 \max\big(|\varepsilon_{ij}|, |\varepsilon_{ji}|\big)\Big]."
    )
    _try(page, "Ising models, at random messages", _random_messages)


def _try(page: Page, cases: str, draw) -> None:
    found = [draw(np.random.default_rng(seed)) for seed in range(TRIALS)]
    page.check(
        r"""The solver's certificate is at least the exact $\ln Z$, although in some cases its estimate of
        $\ln Z$ at the same point is below.""",
        all(exact <= point.upper_bound for exact, point in found)
        and any(point.log_z < exact for exact, point in found),
        f"consistent on {TRIALS} {cases}",
    )


def _random_cells(random: np.random.Generator) -> tuple[float, Cells]:
    states, scale = random.integers(2, 4, random.integers(2, 5)), 10 ** random.uniform(-2, 1)
    pairs = combinations(range(len(states)), 2)
    tables = {(i, j): scale * random.normal(size=states[[i, j]]) for i, j in pairs}
    if random.random() < 0.5:
        tables[0, 1][0, 0] = -np.inf
    model = Potts(tables, [scale * random.normal(size=count) for count in states])
    graph = graph_of(model)
    polytope = of_potts(graph, model)
    logs = polytope.tables.normalised(scale * random.normal(size=len(polytope.theta)))
    multipliers = scale * random.normal(size=len(polytope.states))
    return solve(model).log_z, Cells(polytope, edge_appearance(graph).values, logs, multipliers, 0.0, np.inf)


def _random_messages(random: np.random.Generator) -> tuple[float, GivenMessages]:
    scale = 10 ** random.uniform(-2, 1)
    model = ensembles.grid(int(random.integers(1, 4)), 3, coupling=scale, field=scale, seed=random)
    graph = graph_of(model)
    appearances = edge_appearance(graph).values
    spins = ReweightedIsing(graph, model.edges.weights / appearances, model.fields, appearances)
    return solve(model).log_z, GivenMessages(spins, scale * random.normal(size=graph.ends.shape))
