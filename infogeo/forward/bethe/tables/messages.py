"""Message passing over any alphabets: each pair's stationary table is summed, to correct its sites."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from infogeo.forward.bethe.tables.marginals import Cells, cell_kernel
from infogeo.forward.bethe.tables.polytope import Polytope
from infogeo.models.validation import Array
from infogeo.progress import Task

WINDOW = 30  # Sweeps within which the residual must fall to a third.
LEAST_SUM = -600.0  # Below this logarithm, sums of products lose digits to underflow.
NUDGE, RETURNED = 1e-4, 1e-9


class _Messages:
    """The message equations. A message is a vector of log-weights, with one for each constraint."""

    def __init__(self, polytope: Polytope, rho: Array) -> None:
        self.polytope, self.rho, count = polytope, polytope.at_constraints(rho), polytope.state_count
        self.logs = polytope.theta.copy()
        self.logs[count:] = cell_kernel("belief")(self.logs[count:], polytope.weights(rho)[count:])
        self._factors = np.exp(polytope.tables.normalised(self.logs))

    def totals(self, messages: Array) -> Array:
        """The log-weights of the sites' states."""
        count = self.polytope.state_count
        return self.logs[:count] + np.bincount(self.polytope.states, self.rho * messages, count)

    def sent(self, cavities: Array) -> tuple[Array, bool]:
        """Each table summed against the cavity weights at its other end, and whether no sum underflowed."""
        ends = self.polytope.ends
        weights, sums = np.exp(cavities - ends.spread(ends.max(cavities))), np.empty_like(cavities)
        for block in self.polytope.blocks:
            (first, second), (to_first, to_second) = block.sides(weights), block.sides(sums)
            np.einsum("eab,eb->ea", block.tables(self._factors), second, out=to_first)
            np.einsum("eab,ea->eb", block.tables(self._factors), first, out=to_second)
        logs = np.log(np.maximum(sums, np.finfo(float).tiny))
        return logs - ends.spread(ends.max(logs)), bool(logs.min(initial=0) > LEAST_SUM)

    def settle(self, messages: Array, tolerance: float, sweeps: int) -> tuple[Array, float, int]:
        """The messages, their residual and the sweeps taken, once they settle or stop improving."""
        step, earlier, sweep = 0.85, np.inf, 0
        with Task("Passing messages") as task:
            while True:
                sent, accurate = self.sent(self.totals(messages)[self.polytope.states] - messages)
                residual = float(np.abs(sent - messages).max(initial=0))
                if not accurate:
                    return messages, max(residual, -LEAST_SUM), sweep
                if sweep and sweep % WINDOW == 0:
                    step, earlier = step - 0.4 * (residual > earlier / 3), residual
                if residual <= tolerance or step < 0.4 or sweep == sweeps:
                    return messages, residual, sweep
                messages, sweep = messages + step * (sent - messages), sweep + 1
                task.update(status=f"residual {residual:.0e}")


@dataclass(frozen=True, eq=False)
class _Passed(Cells):
    """The point that messages reach."""

    messages: Array = field(kw_only=True)

    def is_minimum(self) -> bool:
        """Whether the messages return after a random nudge, as they cannot at a saddle.

        With large alphabets this is far cheaper than the Hessian.
        """
        equations = _Messages(self.polytope, self.rho)
        settled = equations.settle(self.messages, RETURNED, 20 * WINDOW)[0]
        nudged = settled + NUDGE * np.random.default_rng(0).standard_normal(len(settled))
        returned, residual, _ = equations.settle(nudged, RETURNED, 20 * WINDOW)
        return residual <= RETURNED and bool(np.abs(returned - settled).max(initial=0) < NUDGE / 10)


def propagate_cells(
    polytope: Polytope, rho: Array, start: Array | None, tolerance: float, sweeps: int
) -> tuple[Cells, int]:
    """The point reached, and the sweeps taken, from the sites' marginals ``start`` or uniform messages."""
    equations, states = _Messages(polytope, rho), polytope.states
    messages = np.zeros(len(states))
    if start is not None:
        messages = equations.sent(np.log(np.maximum(start, 1e-9))[states])[0]
    messages, residual, taken = equations.settle(messages, tolerance, sweeps)
    totals = equations.totals(messages)
    cavities = totals[states] - messages
    logs = equations.logs + polytope.at_cells(cavities)
    logs[: polytope.state_count] = totals
    logs = polytope.tables.normalised(logs)
    return _Passed(polytope, rho, logs, equations.rho * cavities, 0.0, residual, messages=messages), taken
