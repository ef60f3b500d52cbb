"""A fitted model's spurious phase, far from the data.

Local methods see only the states that the data visits. On spike trains with a common drive they give many
small positive couplings, which together can make the state where every cell fires outweigh all others.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.forward.solve import solve
from infogeo.inverse.kernels import free_fields, tree_fields
from infogeo.inverse.result import Fit
from infogeo.methods import Plefka
from infogeo.models.ising import Ising
from infogeo.models.moments import Moments
from infogeo.models.validation import Array

FAR = 10.0  # In standard deviations of the data.
TOLERATED, NEGLIGIBLE = 1.0, -3.0
GROWTH = 1.15
MAX_TRIALS = 60
# Removing the phase altogether may take this many times the shift that makes it negligible.
PATIENCE = 2.0
WEAK_LOOPS = 0.3


class Phase(NamedTuple):
    """A mean-field state, and the logarithm of the variance it adds along its direction, over the data's."""

    means: Array
    excess: float


def with_warning(result: Fit, moments: Moments) -> Fit:
    """The fit, with a note if its model has a runaway phase."""
    if result.failed or _worst_phase(result.model, moments).excess < TOLERATED:
        return result
    note = (
        "The model has a phase far from the data that carries too much weight, so its samples will not look "
        "like the data. fit(data) with no method removes that phase."
    )
    return replace(result, notes=(*result.notes, note))


def tamed(result: Fit, moments: Moments) -> Fit:
    """The fit, with its couplings weakened along the direction of any runaway phase until that is gone."""
    model = result.model
    phase = _worst_phase(model, moments)
    if phase.excess < TOLERATED:
        return result
    lever = phase.means - moments.means
    direction = np.outer(lever, lever) * (model.couplings != 0)
    shift, enough = phase.excess / (lever @ direction @ lever), None
    for _ in range(MAX_TRIALS):
        trial = _with_couplings(model, model.couplings - shift * direction, moments)
        excess = _phase(trial, moments, phase.means).excess
        if excess == -np.inf:
            break
        if excess < NEGLIGIBLE and enough is None:
            enough = shift, trial
        if enough is not None and shift > PATIENCE * enough[0]:
            shift, trial = enough
            break
        shift *= GROWTH
    note = (
        f"Couplings were shifted by up to {shift * np.abs(direction).max():.2g} to remove a phase far from "
        f"the data, and the fields set again. {result.method.label}() gives them unshifted."
    )
    return replace(result, model=trial, notes=(*result.notes, note))


def _with_couplings(model: Ising, couplings: Array, moments: Moments) -> Ising:
    """The old fields allowed for the lost phase, so Bethe's are better wherever loops are weak."""
    means = moments.means
    bethe = free_fields(means) + tree_fields(means, couplings)
    loops = model.fields - free_fields(means) - tree_fields(means, model.couplings)
    return Ising(couplings, bethe + loops * (np.abs(loops).max() > WEAK_LOOPS), names=model.given_names)


def _worst_phase(model: Ising, moments: Moments) -> Phase:
    """Search from the opposite of the data, and from both ends of its main direction."""
    main = moments.covariance[np.abs(moments.covariance).sum(axis=1).argmax()]
    main = moments.covariance @ main
    starts = 0.99 * np.sign([-moments.means, main, -main])
    return max((_phase(model, moments, start) for start in starts), key=lambda phase: phase.excess)


def _phase(model: Ising, moments: Moments, start: Array) -> Phase:
    """Naive mean field bounds a phase's weight from below.

    A model with the data's moments has ln Z = ⟨log-weight⟩ + S, and S is at most the sites' own entropies.
    """
    found = solve(
        model, Plefka(1), start=start.clip(-0.999, 0.999), tolerance=1e-4, max_iterations=200, strict=False
    )
    lever = found.means - moments.means
    weighted = lever / moments.covariance.diagonal()
    distance = (weighted @ lever) ** 2 / max(float(weighted @ moments.covariance @ weighted), 1e-300)
    if distance < FAR**2:
        return Phase(found.means, -np.inf)
    entropy = kernel("infogeo.symbolic.vertices.spin_formula")(free_fields(moments.means))[2].sum()
    log_weight = model.fields @ moments.means + np.vdot(model.couplings, moments.second_moments) / 2
    return Phase(found.means, found.log_z - log_weight - entropy + np.log(distance))
