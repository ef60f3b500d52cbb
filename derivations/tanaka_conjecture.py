"""Tanaka's conjecture: higher orders win at weak coupling, and lose at strong."""

from itertools import product

import numpy as np

from derivations.page import Page
from derivations.sweeps import style, sweep
from infogeo import Exact, Ising, Moments, Plefka, ensembles, expand, fit, solve
from infogeo.plot.style import new_figure

SLOW = True
SIZE, FIELD, MODELS = 8, 0.5, 9
ORDERS = range(1, 11)
BETAS = (0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0, 3.0)
SOLVED_BETAS = (0.1, 0.2, 0.45, 0.8, 1.3, 2.0)


def model_at(beta: float, seed: int) -> Ising:
    return ensembles.sk(SIZE, beta, field=FIELD, seed=seed)


def truncation_errors(beta: float, seed: int) -> np.ndarray:
    """Each order's error in the free energy at the exact means, where it always has a value."""
    model = model_at(beta, seed)
    exact = solve(model, Exact())
    entropy = -np.sum(exact.marginals * np.log(exact.marginals))
    interaction = exact.log_z - model.fields @ exact.means - entropy
    return np.abs(np.cumsum(expand(ORDERS[-1]).evaluate(exact.means, model.couplings)) - interaction)


def solved_errors(problem: str, order: int) -> np.ndarray:
    """One order's error on one model at each coupling, until its equations lose their solution."""
    errors = np.full(len(SOLVED_BETAS), np.inf)
    for place, beta in enumerate(SOLVED_BETAS):
        model = model_at(beta, 0)
        exact = solve(model, Exact())
        if problem == "forward":
            # At strong coupling the terms are large, and rounding keeps the residual above 1e-13.
            solution = solve(model, Plefka(order), tolerance=1e-13 if beta < 0.5 else 1e-9, strict=False)
            solved, error = solution.converged, solution.means - exact.means
        else:
            fitted = fit(Moments(exact.means, exact.covariance), Plefka(order), strict=False)
            solved, error = (
                not fitted.failed,
                (fitted.model.couplings - model.couplings)[np.triu_indices(SIZE, 1)],
            )
        if not solved:
            break
        errors[place] = np.sqrt(np.mean(error**2))
    return errors


def figure(truncation: np.ndarray, forward: np.ndarray, inverse: np.ndarray):
    from matplotlib import colormaps

    picture = new_figure(11, 4.4)
    panels = [
        (BETAS, truncation, "Free energy at the exact means", "error"),
        (SOLVED_BETAS, forward, "Forward: the means", "rms error"),
        (SOLVED_BETAS, inverse, "Inverse: the couplings", "rms error"),
    ]
    for axes, (betas, errors, title, label) in zip(picture.subplots(1, 3), panels, strict=True):
        for order, curve, colour in zip(
            ORDERS, errors.T, colormaps["viridis"](np.linspace(0, 0.92, 10)), strict=True
        ):
            axes.plot(betas, curve, "o-", color=colour, label=str(order), markersize=3)
            if not np.isfinite(curve[-1]):
                last = np.isfinite(curve).sum() - 1
                axes.plot(betas[last], curve[last], "x", color=colour, markersize=9)
        style(axes, title, r"$\beta$", label)
        axes.set_xscale("log")
        axes.set_xticks([0.1, 0.2, 0.5, 1, 2], ["0.1", "0.2", "0.5", "1", "2"])
        axes.minorticks_off()
    picture.legend(
        *axes.get_legend_handles_labels(), loc="outside right center", title="order", frameon=False
    )
    return picture


def cell(error: float) -> str:
    """One digit, and none of an error that is near the solvers' tolerance."""
    return "< 1e-11" if error < 1e-11 else f"{error:.0e}" if np.isfinite(error) else "none"


def table(page: Page, betas: tuple[float, ...], errors: np.ndarray) -> None:
    rows = [
        [f"{beta:g}", *map(cell, row), 1 + int(row.argmin())] for beta, row in zip(betas, errors, strict=True)
    ]
    page.table(["β", *map(str, ORDERS), "best order"], rows)


def page() -> Page:
    errors = sweep(truncation_errors, product(BETAS, range(MODELS)))
    truncation = np.median(errors.reshape(len(BETAS), MODELS, -1), axis=1)
    forward, inverse = (
        sweep(solved_errors, product(["forward", "inverse"], ORDERS)).reshape(2, len(ORDERS), -1).mT
    )
    page = Page("Tanaka's conjecture: when higher orders help", paper="Tanaka")
    page.text(
        rf"""Tanaka conjectures that, as with any Taylor series, higher orders of the Plefka expansion are
        more accurate at weak coupling and less accurate at strong. The test here is the
        Sherrington–Kirkpatrick model of {SIZE} spins, with couplings of variance $\beta^2/N$ and fields
        uniform on $[-{FIELD}, {FIELD}]$, against exact enumeration."""
    )
    page.figure(
        "tanaka_conjecture",
        figure(truncation, forward, inverse),
        "The error of orders 1 to 10 against the coupling",
    )
    page.text(
        f"""The left panel is the median of {MODELS} models, and the others are for one. A cross marks the
        last coupling at which the solver still reaches a solution that continues the one at weak
        coupling."""
    )
    page.section("The free energy")
    page.check(
        r"At $\beta = 0.1$ and 0.2, every order has less error than the one two below it.",
        (truncation[[0, 2], 2:] < truncation[[0, 2], :-2]).all(),
        f"consistent in the median of {MODELS} models",
        equation="the conjecture",
    )
    page.check(
        r"At $\beta = 3$, every order from 5 on has more error than the one two below it.",
        (truncation[-1, 4:] > truncation[-1, 2:-2]).all(),
        f"consistent in the median of {MODELS} models",
        equation="the conjecture",
    )
    table(page, BETAS, truncation)
    for heading, found in (("The means", forward), ("The couplings", inverse)):
        page.section(heading)
        page.check(
            r"Order 10 is the best at $\beta = 0.2$. At $\beta = 2$, the best is order 6 or lower.",
            found[1].argmin() == 9 and found[-1].argmin() < 6,
            "consistent on one model",
        )
        table(page, SOLVED_BETAS, found)
    page.text(
        """In these two tables, "none" means that the solver reached no solution, which does not prove that
        there is none. The conjecture holds in part here: at strong coupling the highest orders are worse or
        go unsolved, but the lowest is not the best."""
    )
    return page
