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

# The estimated costs that are accepted: of one gradient, of one through order 4, and of the final value.
# Orders up to 4 get more, since fewer terms say little about the error.
STEP_SECONDS, LOW_ORDER_SECONDS, VALUE_SECONDS = 0.025, 3.0, 0.3
CUTS = np.append(0, np.geomspace(0.01, 3, 120))  # Candidates for a: the cuts start at λ = ±i/a.
ROUGH, NEGLIGIBLE = 1e-3, 1e-9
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
    """The highest order that is quick on this model's graph."""
    return _affordable(landscape_of(model), STEP_SECONDS)


def resummed(landscape: Landscape, settings: Settings) -> Resummed:
    """Minimise the resummed series, and then add the further orders whose value alone is affordable."""
    order = _affordable(landscape, LOW_ORDER_SECONDS)
    weights, branch, unseen = _minimise(landscape, order, settings)
    point = branch.point
    reached = branch.ended is None and len(weights) == order
    terms = _further_terms(landscape, order, point) if reached else point.terms
    final = estimate(terms)
    if not (reached and final.error <= TRUSTED * abs(terms[1]) + NEGLIGIBLE):
        remark = (
            "These couplings are outside the range of the Plefka series: even resummed, its terms do not "
            "settle. Use Exact(), Bethe() or TRW()."
        )
        error = max(final.error, abs(terms[1])) + unseen
        return Resummed(weights, branch._replace(converged=False), point.energy, error, remark)
    energy = point.energy + weights.dot(point.terms) - final.weights.dot(terms)
    remark = (
        f"Means through order {order} and ln Z through order {len(terms)}, resummed with a = {final.cut:.2g}."
    )
    error = final.error + unseen + 1e-15 * abs(energy)
    return Resummed(weights, branch, energy, error, remark if branch.converged else "")


def _minimise(landscape: Landscape, order: int, settings: Settings) -> tuple[Array, Branch, float]:
    """The weights, their minimum, and what a rival minimum adds to ln Z, which no order of the series sees.

    Near a critical point a high order may stray, so it starts from TAP, whose branch leads safely past.
    The best map depends on the means and they on the map; two rounds settle both.
    """
    weights, rough = np.ones(2), replace(settings, tolerance=max(settings.tolerance, ROUGH))
    tap = branch = follow(landscape, weights, rough)
    rival = _rival(landscape, weights, -tap.point.fields, tap.point) if landscape.is_simple else None
    used = tap.iterations
    for stage in (rough, settings):
        terms = landscape.series(order).with_gradients(branch.point.means)[0]
        chosen = estimate(terms)
        if tap.ended is not None or not chosen.error <= abs(terms[1]) + NEGLIGIBLE:
            return weights, branch._replace(iterations=used, ended=tap.ended or 1.0), 0.0
        weights, point = chosen.weights, branch.point
        if rival is not None and stage is settings:
            point = landscape.at(point.fields, weights)
            rival = _rival(landscape, weights, rival.fields, point)
            if rival is not None and rival.energy < point.energy - ROUGH and settings.start is None:
                point, rival = rival, point
        branch = follow(landscape, weights, replace(stage, start=point.means[landscape.kept]))
        used += branch.iterations
    unseen = 0.0 if rival is None else float(np.logaddexp(0, branch.point.energy - rival.energy))
    return weights, branch._replace(iterations=used), unseen


def _rival(landscape: Landscape, weights: Array, fields: Array, known: Point) -> Point | None:
    """The minimum below these fields, unless it is the known one."""
    outcome = Descent(landscape, weights).run(landscape.at(fields, weights), ROUGH / 10, 100)
    apart = np.abs(outcome.point.means - known.means).max(initial=0) > 0.3
    return outcome.point if outcome.converged and apart else None


def estimate(terms: Array) -> Estimate:
    """The map under which the last terms are smallest."""
    order = len(terms)
    if order < 4:
        return Estimate(np.ones(order), float(abs(terms[-1])), 0.0)
    matrices = _conformal(order)
    mapped = matrices @ terms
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


def _affordable(landscape: Landscape, low_order_seconds: float) -> int:
    highest = (
        8 if landscape.is_simple else 5 if landscape.sizes[-1] < 4 else 4 if landscape.sizes[-1] == 4 else 3
    )
    order = 2
    for trial in [k for k in (3, 4, 5, 6, 8) if k <= highest]:
        try:
            cost = landscape.series(trial).seconds(
                0, 1, limit=STEP_SECONDS if trial > 4 else low_order_seconds
            )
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
            landscape.series(higher).seconds(0, limit=VALUE_SECONDS)
        except TooLargeError:
            continue
        return landscape.series(higher).values(point.means)
    return point.terms
