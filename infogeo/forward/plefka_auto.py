"""``Plefka("auto")``: the highest affordable order, resummed, with an estimate of its error."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.errors import TooLargeError
from infogeo.forward.plefka_branch import Branch, follow
from infogeo.forward.plefka_descent import Descent
from infogeo.forward.plefka_landscape import Landscape, Point, landscape_of
from infogeo.forward.solution import Settings
from infogeo.models.base import Model
from infogeo.models.validation import Array

STEP_SECONDS = 0.05  # The estimated cost of one gradient, beyond which the order stops rising past 4.
VALUE_SECONDS = 0.3
CUTS = np.append(0, np.geomspace(0.01, 3, 120))  # Candidates for a: the cuts start at λ = ±i/a.
TRUSTED = 0.1  # The largest error, as a share of the second-order term, that counts as in range.


class Resummed(NamedTuple):
    """The weights and minimum that give the means, and ln Z with its error."""

    weights: Array
    branch: Branch
    energy: float
    error: float
    remark: str


class Estimate(NamedTuple):
    """Weights for A_1 … A_n, and the likely size of what they leave out."""

    weights: Array
    error: float
    cut: float


def affordable_order(model: Model) -> int:
    """The order through which ``Plefka("auto")`` would minimise. It depends on the graph alone."""
    return _affordable(landscape_of(model))


def resummed(landscape: Landscape, settings: Settings) -> Resummed:
    """Minimise the resummed series, and then add the further orders whose value alone is affordable."""
    order = _affordable(landscape)
    weights, branch = _minimise(landscape, order, settings)
    point = branch.point
    terms = _further_terms(landscape, order, point)
    final = estimate(terms)
    if branch.ended is not None or len(weights) < order or not final.error <= TRUSTED * abs(terms[1]) + 1e-9:
        remark = (
            "These couplings are outside the range of the Plefka series: even resummed, its terms through "
            f"order {len(terms)} do not settle. Use Exact(), Bethe() or TRW()."
        )
        return Resummed(
            weights, branch._replace(converged=False), point.energy, max(final.error, abs(terms[1])), remark
        )
    energy = point.energy + weights.dot(point.terms) - final.weights.dot(terms)
    remark = (
        f"Means through order {order} and ln Z through order {len(terms)}, resummed with a = {final.cut:.2g}."
    )
    rounding = 1e-15 * abs(energy)
    error = final.error + _mirror_share(landscape, weights, point) + rounding
    return Resummed(weights, branch, energy, error, remark if branch.converged else "")


def _minimise(landscape: Landscape, order: int, settings: Settings) -> tuple[Array, Branch]:
    """The best map depends on the means, and they on the map. Starting from TAP, two rounds settle both."""
    weights = np.ones(2)
    branch = follow(landscape, weights, settings)
    for _ in range(2):
        terms = landscape.series(order).with_gradients(branch.point.means)[0]
        chosen = estimate(terms)
        hopeless = not chosen.error <= abs(terms[1]) + 1e-9
        if hopeless or (len(weights) == order and np.abs(chosen.weights - weights).max() < 0.1):
            break
        weights = chosen.weights
        # Near a critical point a high order may stray, where TAP's branch leads safely past it.
        onward = follow(landscape, weights, replace(settings, start=branch.point.means[landscape.kept]))
        branch = onward._replace(iterations=onward.iterations + branch.iterations, ended=branch.ended)
    return weights, branch


def estimate(terms: Array) -> Estimate:
    """The map under which the last terms are smallest."""
    order = len(terms)
    matrices = _conformal(order)
    mapped = matrices @ terms
    if order < 4:
        return Estimate(np.ones(order), float(abs(terms[-1])), 0.0)
    # Earlier terms count a little, so that a chance zero of the last two does not decide.
    emphasis = np.array([0.3, 0.5, 1, 1])[2 - order :]
    tails = np.linalg.norm(mapped[:, -len(emphasis) :] * emphasis, axis=1)
    best = int(np.nan_to_num(tails, nan=np.inf).argmin())
    totals = mapped[max(0, best - 5) : best + 6].sum(axis=1)
    last, earlier = np.hypot(*mapped[best, -2:]), np.hypot(*mapped[best, -4:-2] * [order > 4, 1])
    shrinking = np.clip(last / earlier, 0.1, 1) if earlier else 1
    error = tails[best] * shrinking + np.ptp(totals) / 2
    return Estimate(matrices[best].sum(axis=0), float(np.nan_to_num(error, nan=np.inf)), float(CUTS[best]))


@cache
def _conformal(order: int) -> Array:
    entries = kernel("infogeo.symbolic.resummation.conformal_terms", order)(CUTS)
    return np.stack(np.broadcast_arrays(CUTS, *entries)[1:], axis=1).reshape(-1, order, order)


def _affordable(landscape: Landscape) -> int:
    """Orders up to 4 are taken whenever they fit at all, since fewer terms say little about the error."""
    highest = (
        8 if landscape.is_simple else 5 if landscape.sizes[-1] < 4 else 4 if landscape.sizes[-1] == 4 else 3
    )
    order = 2
    for trial in [k for k in (3, 4, 5, 6, 8) if k <= highest]:
        try:
            cost = landscape.series(trial).program(0, 1, seconds=STEP_SECONDS if trial > 4 else 3.0).seconds
        except TooLargeError:
            break
        order = trial
        if trial >= 4 and 2 * cost > STEP_SECONDS:
            break
    return order


def _further_terms(landscape: Landscape, order: int, point: Point) -> Array:
    """The means' own error enters ln Z squared, so two more orders are worth having at these means."""
    for higher in (order + 2, order + 1) if landscape.is_simple and order > 4 else ():
        try:
            landscape.series(higher).program(0, seconds=VALUE_SECONDS)
        except TooLargeError:
            continue
        return landscape.series(higher).values(point.means)
    return landscape.series(order).with_gradients(point.means)[0]


def _mirror_share(landscape: Landscape, weights: Array, point: Point) -> float:
    """What the flipped state adds to ln Z, if it is a minimum of its own. No order of the series sees it."""
    if (
        not landscape.is_simple
        or np.abs(point.means).max(initial=0) < 0.2
        or landscape.fields.dot(point.means) > 20
    ):
        return 0.0
    mirror = Descent(landscape, weights).run(landscape.at(-point.fields, weights), 1e-3, 30).point
    return float(np.logaddexp(0, point.energy - mirror.energy)) if mirror.means.dot(point.means) < 0 else 0.0
