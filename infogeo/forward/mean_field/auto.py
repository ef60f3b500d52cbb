"""``Plefka("auto")``: a high order, resummed, in the weightiest phase, with an estimate of its error."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infogeo.forward.mean_field.branch import Branch, follow
from infogeo.forward.mean_field.descent import Descent
from infogeo.forward.mean_field.error_estimate import disagreement_with_bethe, estimate, shortfall_from_bethe
from infogeo.forward.mean_field.landscape import Landscape, Point
from infogeo.forward.mean_field.orders import final_order, iterated_order
from infogeo.forward.mean_field.phases import MOVED, TAP, Search, likeliest, unseen_weight
from infogeo.forward.mean_field.possible_values import impossible_value
from infogeo.forward.ordered_states import HIDDEN_PHASE
from infogeo.forward.solution import Settings
from infogeo.models.ising import Ising
from infogeo.models.validation import Array

ROUGH, NEGLIGIBLE = 1e-3, 1e-9
TRUSTED = 0.1  # The largest error, as a share of the second-order term, that counts as in range.
STEPS, RIVAL_STEPS = 150, 30  # A series that is in range settles in far fewer.
RIVALS, CHANGES_OF_PHASE = 2, 3
FAINT = 20  # A state whose weight by TAP is below exp(−FAINT) is not worth a high order.
OUT_OF_RANGE = (
    "These couplings are outside the range of the Plefka series: {}. Use Exact(), Bethe() or TRW()."
)
UNSETTLED = OUT_OF_RANGE.format("even resummed, its terms do not settle")
BLIND = f"{HIDDEN_PHASE} A fixed order gives the phase that is connected to weak coupling."


class Phase(NamedTuple):
    """A minimum of the series under ``weights``, with the free energy and error of the best map there.

    It is ``settled`` if the terms on the way allowed an estimate.
    """

    weights: Array
    branch: Branch
    energy: float
    error: float
    settled: bool

    @property
    def point(self) -> Point:
        return self.branch.point

    @property
    def is_sound(self) -> bool:
        return self.settled and self.branch.converged


class Resummed(NamedTuple):
    """The weights and minimum that give the means, and ln Z with its error."""

    weights: Array
    branch: Branch
    energy: float
    error: float
    remark: str


def resummed(landscape: Landscape, settings: Settings) -> Resummed:
    """Minimise the resummed series, look for a weightier phase, and add the further orders for ln Z.

    Near a critical point a high order may stray, so it starts from TAP, whose branch leads safely past.
    The best map depends on the means and they on the map; two rounds settle both.
    """
    order, rough = iterated_order(landscape), max(settings.tolerance, ROUGH)
    steps = settings.max_iterations or STEPS
    tap = follow(landscape, TAP, replace(settings, tolerance=rough))
    phase = Phase(TAP, tap, tap.point.energy, np.inf, settled=False)
    if tap.ended is None:
        phase = _descended(landscape, order, phase, rough, steps)
    if not phase.settled:
        return _refusal(phase, UNSETTLED)
    search = Search(landscape)
    if search.found:
        phase = _descended(landscape, order, phase, rough, steps)
    phase, rivals = _weightiest(search, order, phase, stay=settings.start is not None)
    phase = _descended(landscape, order, phase, settings.tolerance, steps)
    if not phase.settled:
        return _refusal(phase, UNSETTLED)
    if (
        not phase.branch.converged
        and settings.max_iterations is None
        and landscape.residual(phase.point) > ROUGH
    ):
        return _refusal(phase, UNSETTLED)
    return _judged(search, phase, rivals)


def _descended(landscape: Landscape, order: int, start: Phase, tolerance: float, steps: int) -> Phase:
    """The minimum near ``start``, under the map that suits the terms there."""
    point = start.point
    if len(point.terms) != order:
        point = landscape.at(point.fields, np.ones(order))
    chosen = estimate(point.terms)
    if not chosen.error <= abs(point.terms[1]) + NEGLIGIBLE:
        return start._replace(settled=False)
    outcome = Descent(landscape, chosen.weights).run(
        landscape.reweighted(point, chosen.weights), tolerance, steps
    )
    branch = Branch(outcome.point, outcome.converged, start.branch.iterations + outcome.iterations)
    there = estimate(outcome.point.terms)
    energy = landscape.reweighted(outcome.point, there.weights).energy
    return Phase(chosen.weights, branch, energy, there.error, settled=True)


def _weightiest(search: Search, order: int, phase: Phase, stay: bool) -> tuple[Phase, list[Phase]]:
    """The phase of least free energy, unless it is to ``stay``, and the other minima that come closest."""
    landscape = search.landscape
    for changes in range(CHANGES_OF_PHASE + 1):
        rivals = []
        for fields in likeliest(search.droplets(phase.point), phase.point, RIVALS, FAINT):
            rival = phase._replace(branch=phase.branch._replace(point=landscape.at(fields, phase.weights)))
            for _ in range(2):
                rival = _descended(landscape, order, rival, ROUGH, RIVAL_STEPS) if rival.settled else rival
            if rival.is_sound and np.abs(rival.point.means - phase.point.means).max() > MOVED:
                rivals.append(rival)
        best = min(rivals, key=lambda rival: rival.energy + rival.error, default=phase)
        gain = phase.energy + phase.error - best.energy - best.error
        if stay or changes == CHANGES_OF_PHASE or gain < ROUGH:
            break
        phase = best
    return phase, rivals


def _judged(search: Search, phase: Phase, rivals: list[Phase]) -> Resummed:
    """ln Z through the final order, with its error from every source, or a refusal."""
    landscape, point, order = search.landscape, phase.point, len(phase.weights)
    highest = final_order(landscape, order)
    terms = point.terms if highest == order else landscape.series(highest).values(point.means)
    final = estimate(terms)
    energy = point.uncoupled_energy - final.weights.dot(terms)
    error = final.error + _error_from_means(landscape, point, phase.weights)
    if isinstance(landscape.model, Ising):
        error += disagreement_with_bethe(landscape.model, point.means, final.weights)
        if search.found:
            error += shortfall_from_bethe(landscape.model, point.means, landscape.model.offset - energy)
    others = max(
        unseen_weight(search.droplets(point), highest),
        np.logaddexp.reduce([0, *(phase.energy - rival.energy for rival in rivals)]),
        search.naive + energy,
    )
    if not error <= TRUSTED * abs(terms[1]) + NEGLIGIBLE:
        return _refusal(phase, UNSETTLED, error + others)
    if cause := impossible_value(landscape, point, energy, slack=error):
        return _refusal(phase, OUT_OF_RANGE.format(f"resummed, it gives a value {cause}"), error + others)
    if search.blind:
        return _refusal(phase, BLIND, np.inf)
    remark = (
        f"Means through order {order} and ln Z through order {highest}, resummed with a = {final.cut:.2g}."
    )
    if others > error:
        remark += " Most of the error is the weight of other phases, which ln Z and the means leave out."
    error += others + 1e-15 * (abs(energy) + abs(landscape.model.offset))
    return Resummed(phase.weights, phase.branch, energy, error, remark if phase.branch.converged else "")


def _error_from_means(landscape: Landscape, point: Point, weights: Array) -> float:
    """What ln Z would gain if the means followed the best map at this point, or dropped the last orders."""
    last = slice(max(1, len(weights) - 2), None)
    unsettled = landscape.reweighted(point, estimate(point.terms).weights).gradient
    pushes = np.vstack([unsettled, weights[last, None] * point.slopes[last]])
    return float(np.sum(pushes * landscape.metric(point, pushes)) / 2)


def _refusal(phase: Phase, remark: str, error: float = 0.0) -> Resummed:
    point = phase.point
    error = max(error, abs(point.terms[1]))
    return Resummed(phase.weights, phase.branch._replace(converged=False), point.energy, error, remark)
