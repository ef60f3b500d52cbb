"""Sano's figure 2, the reconstruction of a 7×7 grid, with more estimators."""

from itertools import product

import numpy as np

from derivations.page import Page
from derivations.sweeps import style, sweep
from infogeo import (
    TRW,
    Bethe,
    Exact,
    IndependentPair,
    Ising,
    Moments,
    Neighbourhood,
    SessakMonasson,
    ensembles,
    fit,
    sample,
    solve,
)
from infogeo.plot import style as colours
from infogeo.sampling.gibbs import Chains

SLOW = True
STRENGTHS = (0.2, 0.5, 0.8, 1.0, 1.25, 1.5, 2.0)
KINDS = ("attractive", "mixed")
MODELS, GIBBS_MODELS, SAMPLES = 10, 5, 20_000
BURN_IN, SPACING = 1000, 10
ESTIMATORS = {
    "Independent pair": (IndependentPair(), colours.GREY, "o--"),
    "Sessak–Monasson": (SessakMonasson(), colours.ORANGE, "s--"),
    "Bethe": (Bethe(), colours.GREEN, "^--"),
    "TRW": (TRW(), colours.VERMILION, "v--"),
    "TRW, chosen ρ": (TRW("optimal"), colours.PURPLE, "D-"),
    "Neighbourhood": (Neighbourhood(), colours.BLUE, "o-"),
}
PAIR, LOOPS, BETHE, UNIFORM, CHOSEN, NEIGHBOURHOOD = range(6)


def reconstruction_error(found: Ising, true: Ising) -> float:
    """Δ_J, Sano's (20)."""
    first, second, couplings = true.edges
    return float(np.linalg.norm(found.dense()[first, second] - couplings) / np.linalg.norm(couplings))


def moments_of(model: Ising, source: str, seed: int) -> Moments:
    if source == "exact":
        solution = solve(model, Exact())
        return Moments(solution.means, solution.covariance)
    if source == "independent":
        return Moments.from_samples(sample(model, SAMPLES, seed))
    chains = Chains.of(model, np.random.default_rng(seed))
    chains.sweep(BURN_IN)
    return Moments.from_samples(chains.draw(SAMPLES, SPACING))


def trial(source: str, kind: str, strength: float, seed: int) -> list[float]:
    """Each estimator's error on one model, and with Gibbs samples also that of maximum likelihood."""
    model = ensembles.grid(
        7, coupling=(0 if kind == "attractive" else -strength, strength), field=0.05, seed=seed
    )
    moments = moments_of(model, source, seed)
    fits = [fit(moments, method, model, strict=False) for method, *_ in ESTIMATORS.values()]
    if source == "gibbs":
        fits.append(fit(moments, Exact(), model, penalty=1))
    return [reconstruction_error(each.model, model) for each in fits]


def errors(source: str, kinds: tuple[str, ...], strengths: tuple[float, ...], models: int) -> np.ndarray:
    """The errors by kind, strength, model and estimator."""
    found = sweep(trial, product([source], kinds, strengths, range(models)))
    return found.reshape(len(kinds), len(strengths), models, -1)


def figure(exact: np.ndarray, gibbs: np.ndarray):
    picture = colours.new_figure(9, 7.5)
    looks = [(name, colour, line) for name, (_, colour, line) in ESTIMATORS.items()]
    looks.append(("Maximum likelihood", colours.BLACK, ":"))
    panels = picture.subplots(2, 2, sharex=True, sharey="row")
    for row, found, source in zip(panels, (exact, gibbs), ("exact moments", "Gibbs samples"), strict=True):
        for axes, kind, medians in zip(row, KINDS, np.median(found, axis=2), strict=True):
            for (name, colour, line), curve in zip(looks, medians.T, strict=False):
                axes.plot(STRENGTHS, curve, line, color=colour, label=name, markersize=4)
            style(axes, f"{kind.capitalize()}, {source}", r"$\omega$", r"$\Delta_J$")
            axes.label_outer()
    panels[0, 0].set_ylim(1e-8, 200)
    panels[1, 0].set_ylim(0.01, 200)
    picture.legend(
        *panels[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return picture


def table(page: Page, found: np.ndarray, strengths: tuple[float, ...] = STRENGTHS) -> None:
    header = ["ω", *ESTIMATORS, "Maximum likelihood"][: 1 + found.shape[-1]]
    page.table(
        header,
        [[f"{w:g}", *row.tolist()] for w, row in zip(strengths, np.median(found, axis=1), strict=True)],
    )


def between(low: float, high: float) -> np.ndarray:
    return (np.array(STRENGTHS) >= low) & (np.array(STRENGTHS) <= high)


def check_ranking(page: Page, exact: np.ndarray, gibbs: np.ndarray) -> None:
    best = [np.median(found, axis=2)[..., :CHOSEN].argmin(axis=2) for found in (exact, gibbs)]
    winners = np.stack(best, axis=1)
    page.check(
        r"By $\Delta_J$, TRW is the best of the four for attractive couplings from $\omega = 1$ to 1.5.",
        (winners[0][:, between(1, 1.5)] == UNIFORM).all(),
        "consistent in the median, with exact moments and with Gibbs samples",
        equation="20",
    )
    page.check(
        r"For mixed couplings from $\omega = 0.5$ to 1.5, the best is Bethe's or Sessak and Monasson's.",
        np.isin(winners[1][:, between(0.5, 1.5)], (LOOPS, BETHE)).all(),
        "consistent in the median, with exact moments and with Gibbs samples",
        equation="figure 2",
    )


def check_estimators(page: Page, exact: np.ndarray, independent: np.ndarray) -> None:
    def gain(found: np.ndarray) -> float:
        return float((found[..., :CHOSEN].min(axis=-1) / found[..., NEIGHBOURHOOD]).min())

    cost = exact[..., CHOSEN] / exact[..., [BETHE, UNIFORM]].min(axis=-1)
    worst, weak = cost[:, between(0, 1.5)].max(), cost[0, between(0.5, 0.8)].max()
    medians, sampled = np.median(exact, axis=2)[:, between(0.5, 2)], np.median(independent, axis=2)
    claims = [
        (r"Up to $\omega = 1.5$ the chosen ρ is at most 1.25 times worse than the better of Bethe and TRW.",
         worst <= 1.25, f"consistent on every model: at worst {worst:.2f} times"),
        (r"At attractive $\omega = 0.5$ and 0.8 it is 1.4 times better than both.",
         1 / weak >= 1.4, f"consistent on every model: at least {1 / weak:.2f} times"),
        (r"With exact moments, Neighbourhood has 20 times less error than all four, for $\omega \ge 0.5$.",
         gain(medians) >= 20, f"consistent in the median: at least {gain(medians):.0f} times"),
        (rf"With {SAMPLES:,} independent samples it has 3 times less, for attractive $\omega$ from 1 to 1.5.",
         gain(sampled) >= 3, f"consistent in the median: at least {gain(sampled):.1f} times"),
    ]  # fmt: skip
    for claim in claims:
        page.check(*claim)


def page() -> Page:
    exact, gibbs = errors("exact", KINDS, STRENGTHS, MODELS), errors("gibbs", KINDS, STRENGTHS, GIBBS_MODELS)
    independent = errors("independent", KINDS[:1], STRENGTHS[3:6], MODELS)
    page = Page("Sano's experiment: reconstructing a grid", paper="Sano")
    page.text(
        r"""The models are open 7×7 grids with fields uniform on $[-0.05, 0.05]$, and couplings uniform on
        $[0, \omega]$ (attractive) or $[-\omega, \omega]$ (mixed). Each method is told the graph, and TRW has
        $\rho = 48/84$. A pair on which a formula has no real value counts as uncoupled. The error is"""
    )
    page.math(
        r"\Delta_J",
        r"\sqrt{\sum_{\langle ij \rangle} (J_{ij} - J_{ij}^\text{true})^2 \Big/ "
        r"\sum_{\langle ij \rangle} (J_{ij}^\text{true})^2}",
    )
    page.figure(
        "sano_experiment", figure(exact, gibbs), "The error of each estimator against the coupling strength"
    )
    page.text(
        f"""Dashed lines are the four formulas that Sano (2018) compares. Points are medians of {MODELS}
        models with exact moments, and of {GIBBS_MODELS} with {SAMPLES:,} Gibbs samples. These come from 32
        chains, {SPACING} sweeps apart after {BURN_IN:,}; at strong coupling the chains do not mix, which is
        part of the error. Maximum likelihood has a penalty of 1, since some tables have an empty cell."""
    )
    page.section("The ranking")
    check_ranking(page, exact, gibbs)
    page.section("Choosing ρ, and fitting neighbourhoods")
    check_estimators(page, exact, independent)
    for source, found in (("Exact moments", exact), ("Gibbs samples", gibbs)):
        page.section(source)
        for kind, part in zip(KINDS, found, strict=True):
            page.text(f"{kind.capitalize()} couplings:")
            table(page, part)
    page.section("Independent samples")
    page.text("Attractive couplings:")
    table(page, independent[0], STRENGTHS[3:6])
    page.section("Running it on a cluster")
    page.text(
        """The cases go through joblib and carry their own seeds, so they spread with no change to the
        program. `tests/derivations/test_sweeps.py` runs cases of both experiments on a local Dask cluster,
        and gets the same numbers as in one process."""
    )
    page.code(
        "from distributed import Client\nfrom joblib import parallel_config\n"
        "from derivations import sano_experiment\n\n"
        'with Client(host="127.0.0.1", dashboard_address="127.0.0.1:0"), parallel_config("dask"):\n'
        "    page = sano_experiment.page()"
    )
    return page
