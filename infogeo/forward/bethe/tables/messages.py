"""Message passing over any alphabets: each pair's stationary table is summed, to correct its sites."""

from dataclasses import dataclass, field

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.forward.bethe.tables.marginals import Cells
from infogeo.forward.bethe.tables.polytope import Polytope
from infogeo.models.validation import Array
from infogeo.progress import Task

WINDOW = 30  # Sweeps within which the residual must fall to a third.
TINY = np.finfo(float).tiny
LEAST_SUM = -600.0  # Below this logarithm, sums of products lose digits to underflow.
STEPS = (0.85, 0.45)  # The damped step, and the one for a second try. Smaller ones are surer but slower.
NUDGE, RETURNED = 1e-4, 1e-9  # A nudge is small enough to be linear, and far above a settled residual.


class _Messages:
    """The message equations. A message is a vector of log-weights, with one for each constraint."""

    def __init__(self, polytope: Polytope, rho: Array) -> None:
        self.polytope, self.rho, count = polytope, polytope.at_constraints(rho), polytope.state_count
        # A constant in a table changes no message, so each is shifted to where nothing overflows.
        self._factors = polytope.theta - polytope.tables.spread(polytope.tables.max(polytope.theta))
        factor = kernel("infogeo.symbolic.bethe.beliefs.table_factor_formula")
        self._factors[count:] = factor(self._factors[count:], polytope.at_pairs(rho))

    def fields(self, messages: Array) -> tuple[Array, Array]:
        """The log-beliefs of the sites' states, and the cavity field at each constraint."""
        states, count = self.polytope.states, self.polytope.state_count
        shares = kernel("infogeo.symbolic.bethe.beliefs.incoming_formula")(self.rho, messages)
        belief = kernel("infogeo.symbolic.bethe.beliefs.site_belief_formula")
        totals = belief(self.polytope.theta[:count], np.bincount(states, shares, count))
        return totals, kernel("infogeo.symbolic.bethe.beliefs.cavity_formula")(totals[states], messages)

    def sent(self, cavities: Array) -> tuple[Array, bool]:
        """Each table summed against the cavity weights at its other end, and whether no sum underflowed."""
        ends, factor = self.polytope.ends, kernel("infogeo.symbolic.bethe.beliefs.cavity_factor_formula")
        weights, sums = factor(cavities - ends.spread(ends.max(cavities))), np.empty_like(cavities)
        for block in self.polytope.blocks:
            (first, second), (to_first, to_second) = block.sides(weights), block.sides(sums)
            np.einsum("eab,eb->ea", block.tables(self._factors), second, out=to_first)
            np.einsum("eab,ea->eb", block.tables(self._factors), first, out=to_second)
        logs = kernel("infogeo.symbolic.bethe.beliefs.message_formula")(np.maximum(sums, TINY))
        return logs - ends.spread(ends.max(logs)), bool(logs.min(initial=0) > LEAST_SUM)

    def settle(self, messages: Array, tolerance: float, sweeps: int) -> tuple[Array, float, int]:
        """The messages, their residual and the sweeps taken, once they settle or stop improving."""
        stalls, earlier, sweep = 0, np.inf, 0
        with Task("Passing messages") as task:
            while True:
                sent, accurate = self.sent(self.fields(messages)[1])
                residual = float(np.abs(sent - messages).max(initial=0))
                if not accurate:
                    return messages, max(residual, -LEAST_SUM), sweep
                if sweep and sweep % WINDOW == 0:
                    if residual > earlier / 3:
                        stalls += 1
                    earlier = residual
                if residual <= tolerance or stalls == len(STEPS) or sweep == sweeps:
                    return messages, residual, sweep
                messages, sweep = messages + STEPS[stalls] * (sent - messages), sweep + 1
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
    (totals, cavities), count = equations.fields(messages), polytope.state_count
    belief = kernel("infogeo.symbolic.bethe.beliefs.pair_belief_formula")
    pairs = belief(polytope.theta[count:], polytope.at_pairs(rho), polytope.at_cells(cavities)[count:])
    logs = polytope.tables.normalised(np.concatenate([totals, pairs]))
    multipliers = kernel("infogeo.symbolic.bethe.beliefs.multiplier_formula")(equations.rho, cavities)
    return _Passed(polytope, rho, logs, multipliers, 0.0, residual, messages=messages), taken
