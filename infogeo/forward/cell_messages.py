"""Message passing over any alphabets."""

from __future__ import annotations

import numpy as np

from infogeo.forward.cells import Cells, cell_kernel
from infogeo.forward.polytope import Polytope
from infogeo.models.validation import Array

WINDOW = 30  # Sweeps within which the residual must fall to a third.
LEAST_SUM = -600.0  # Below this logarithm, sums of products lose digits to underflow.


def propagate_cells(
    polytope: Polytope, rho: Array, start: Array | None, tolerance: float, sweeps: int
) -> tuple[Cells, int]:
    """The point reached, and the sweeps taken, once the messages settle or stop improving.

    Each sweep sums the pairs' stationary tables, to correct their sites' marginals.
    """
    count, states, at_constraints = polytope.state_count, polytope.states, polytope.at_constraints(rho)
    logs = polytope.theta.copy()
    logs[count:] = cell_kernel("belief")(logs[count:], polytope.weights(rho)[count:])
    factors = np.exp(polytope.tables.normalised(logs))
    messages = np.zeros(len(states))
    if start is not None:
        messages = _sent(polytope, factors, np.log(np.maximum(start, 1e-9))[states])[0]
    step, earlier = 0.85, np.inf
    for sweep in range(sweeps + 1):
        totals = logs[:count] + np.bincount(states, at_constraints * messages, count)
        cavities = totals[states] - messages
        sent, accurate = _sent(polytope, factors, cavities)
        residual = float(np.abs(sent - messages).max(initial=0))
        if not accurate:
            residual = max(residual, 1.0)
            break
        if sweep and sweep % WINDOW == 0:
            step, earlier = step - 0.4 * (residual > earlier / 3), residual
        if residual <= tolerance or step < 0.4:
            break
        messages += step * (sent - messages)
    logs += polytope.constraints.T @ cavities
    logs[:count] = totals
    return Cells(
        polytope, rho, polytope.tables.normalised(logs), at_constraints * cavities, 0.0, residual
    ), sweep


def _sent(polytope: Polytope, factors: Array, cavities: Array) -> tuple[Array, bool]:
    """Each table summed against the cavity weights at its other end, and whether no sum underflowed."""
    ends = polytope.ends
    weights, sums = np.exp(cavities - ends.spread(ends.max(cavities))), np.empty_like(cavities)
    for block in polytope.blocks:
        (first, second), (to_first, to_second) = block.sides(weights), block.sides(sums)
        np.einsum("eab,eb->ea", block.tables(factors), second, out=to_first)
        np.einsum("eab,ea->eb", block.tables(factors), first, out=to_second)
    logs = np.log(np.maximum(sums, np.finfo(float).tiny))
    return logs - ends.spread(ends.max(logs)), bool(logs.min(initial=0) > LEAST_SUM)
