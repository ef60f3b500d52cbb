"""``fit`` with any free energy: the couplings at which its Hessian is the inverse covariance.

They solve ∂²Φ/∂m_i∂m_j = −(C⁻¹)_ij. The root wanted is the one that grows from J = 0 as the right side is
switched on. The fields then make the data's means stationary.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from infogeo.energies.base import FreeEnergy
from infogeo.inverse.problem import OTHER_METHODS, Problem, inverse_covariance, largest, singular
from infogeo.inverse.result import Fit
from infogeo.methods import Approximation
from infogeo.models.ising import Ising
from infogeo.models.validation import Array
from infogeo.numerics.continuation import Continuation
from infogeo.progress import track

TOLERANCE, STAGE_TOLERANCE = 1e-12, 1e-4  # Relative. On the way, a root only has to predict the next.
LONGEST_STAGE = 0.3  # A root further than this from its prediction may be on another branch.
SHORTEST_STAGE = 0.003  # As a share of the way so far. If that fails, the branch has ended.
MAX_STAGES, MAX_STEPS = 200, 80  # Several times what a root that exists needs.
DEPTH = 20  # The iterates that Anderson's method combines. Near a fold, fewer converge too slowly.
PairResponse = Callable[[Array], tuple[Array, Array]]


def match_hessian(problem: Problem, method: Approximation) -> Fit:
    """The model whose free energy has its minimum at the data's means, with their inverse covariance."""
    problem.require_spins(method)
    means, pairs = problem.moments.means, problem.pairs

    def energy_of(couplings: Array) -> FreeEnergy:
        return method.free_energy(Ising(pairs.matrix(couplings)))

    def response(couplings: Array) -> Array:
        return np.where(undetermined, couplings, energy_of(couplings).hessian(means)[pairs.ends])

    uncoupled = energy_of(np.zeros(len(pairs)))
    pair_response = partial(uncoupled.pair_response, *(means[ends] for ends in pairs.ends))
    inverse, dependent = inverse_covariance(problem.moments.covariance)
    undetermined, failure = singular(problem, dependent)
    target, stuck, stages = np.where(undetermined, 0, -inverse[pairs.ends]), None, 0
    with np.errstate(all="ignore"):
        if uncoupled.is_sum_over_edges:
            couplings = _each_pair(pair_response, target)
        else:
            couplings, stuck, stages = _follow(response, pair_response, target)
    if stuck is not None:
        cause = f"{method.label} has no real solution: the one at weak coupling ends early, at {{}}"
        failure = problem.failure(largest(stuck) | undetermined, cause, OTHER_METHODS, "left where it ends")
    elif (rootless := np.isnan(couplings)).any():
        cause = f"{method.label} has no real solution that grows from J = 0 for {{}}"
        failure = problem.failure(rootless | undetermined, cause, OTHER_METHODS, "left uncoupled")
        couplings[rootless] = 0
    # With no fields in the model, the gradient is the fields that it lacks.
    fields = energy_of(couplings).at(uncoupled.sites.fields_of(means)).gradient
    model = problem.ising(couplings, fields)
    return Fit(model, method, converged=stuck is None, iterations=stages, **failure)


def _each_pair(pair_response: PairResponse, target: Array) -> Array:
    """Where the equations decouple: short Newton steps while the response rises, and NaN where it stops."""
    # Not from 0 itself, where a term may read 0/0.
    couplings, steps = target.clip(-1e-3, 1e-3), np.where(target == 0, 0, np.inf)
    for _ in track(range(MAX_STAGES), "Following the roots"):
        moving = np.abs(steps) > TOLERANCE
        if not moving.any():
            break
        entries, slopes = pair_response(couplings)
        steps[moving] = np.where(slopes > 0, (target - entries) / slopes, np.nan)[moving]
        couplings[moving] += steps[moving].clip(-LONGEST_STAGE / 3, LONGEST_STAGE / 3)
    return np.where(np.abs(steps) <= TOLERANCE, couplings, np.nan)


def _follow(
    response: Callable[[Array], Array], pair_response: PairResponse, target: Array
) -> tuple[Array, Array | None, int]:
    """Solve response(J) = s·target from s = 0 to 1. If the branch ends first, give its direction there."""
    couplings, tangent = np.zeros_like(target), target
    if not target.any():
        return couplings, None, 0
    path = Continuation(LONGEST_STAGE / np.abs(tangent).max())
    for stage in track(range(1, MAX_STAGES + 1), "Following the root"):
        goal, guess = path.target * target, couplings + path.length * tangent
        tolerance = (TOLERANCE if path.target == 1 else STAGE_TOLERANCE) * np.abs(goal).max()
        root = _anderson(response, goal, guess, np.fmax(pair_response(guess)[1], 1), tolerance)
        if root is None:
            path.reject(shrinkage=3)
            if path.stride < SHORTEST_STAGE * path.reached:
                break
        elif path.target == 1:
            return root, None, stage
        else:
            couplings, tangent = root, (root - couplings) / path.length
            path.accept(growth=2, longest=LONGEST_STAGE / np.abs(tangent).max())
    return couplings, tangent, stage


def _anderson(
    response: Callable[[Array], Array], target: Array, start: Array, slopes: Array, tolerance: float
) -> Array | None:
    """A root near ``start``, by Anderson's acceleration of J ← J − (response(J) − target)/slopes."""
    points, residuals, sizes = [start], [], []
    for _ in range(MAX_STEPS):
        residuals.append((response(points[-1]) - target) / slopes)
        sizes.append(np.abs(residuals[-1]).max())
        if sizes[-1] <= tolerance:
            return points[-1] if np.abs(points[-1] - start).max() <= LONGEST_STAGE else None
        if not np.isfinite(sizes[-1]) or (len(sizes) > 8 and min(sizes[-8:]) > min(sizes[:-8]) / 2):
            return None
        points, residuals = points[-DEPTH:], residuals[-DEPTH:]
        moves, changes = np.diff(points, axis=0), np.diff(residuals, axis=0)
        weights = np.linalg.lstsq(changes.T, residuals[-1])[0]
        step = weights @ (changes - moves) - residuals[-1]
        points.append(points[-1] + step / max(1.0, 2 * np.abs(step).max() / LONGEST_STAGE))
    return None
