"""Belief propagation on spins, as sequential sweeps over the ratios exp 2u: no exponential is taken."""

from functools import cached_property

import numpy as np

from infogeo.cache.jit import jit
from infogeo.codegen.kernels import kernel
from infogeo.forward.bethe.spins.cavity import Cavities, GivenMessages, ReweightedIsing
from infogeo.graphs import forests
from infogeo.models.validation import Array, Indices
from infogeo.progress import Task

MAX_COUPLING = 25.0  # With the next two, this keeps every product within floating-point range.
MAX_FIELD = 1e6
SCALE = 1e100
WINDOW = 30  # Sweeps within which the change must halve. Fewer would give up on slow convergence.
UPDATES_PER_CALL = 2**24  # A compiled call hears no Ctrl-C.
# The sweeps taken, whether they are damped, and the least change in this window and in the one before.
State = tuple[int, bool, float, float]

_send = kernel("infogeo.symbolic.bethe.messages.ratio_formula", backend="numba")
_swept = kernel("infogeo.symbolic.bethe.messages.swept_formula", backend="numba")


class _Swept(Cavities):
    """The point that sweeps reach. What a solution needs comes from the ratios, at a third of the cost."""

    def __init__(self, spins: ReweightedIsing, totals: Array, ratios: Array, weights: Array) -> None:
        super().__init__(spins, totals)
        self._ratios = ratios
        odds = np.exp(np.clip(2 * totals, -2 * np.log(SCALE), 2 * np.log(SCALE)))
        self.residual, self.slopes, squares = _measure(spins.graph.ends, weights, odds, ratios)
        self.edge_log_z = np.log(squares) / 2

    @cached_property
    def messages(self) -> Array:  # type: ignore[override]  # A cached property can be set.
        return np.log(self._ratios) / 2


def propagate(spins: ReweightedIsing, messages: Array, tolerance: float, sweeps: int) -> tuple[Cavities, int]:
    """The point reached, and the sweeps taken, once the messages settle or stop improving even when damped.

    No sweep is taken unless every ρ is 1 and the couplings are in range.
    """
    if spins.rho.min(initial=1) < 1 or np.abs(spins.scaled).max(initial=0) > MAX_COUPLING:
        return GivenMessages(spins, messages), 0
    starts, places = forests.incidence(spins.graph.size, spins.graph.ends)
    ratios = forests.in_runs(places, *np.exp(2 * messages)) if messages.any() else np.ones(places.size)
    weights, fields = np.exp(2 * spins.scaled), np.clip(spins.fields, -MAX_FIELD, MAX_FIELD)
    scales = np.rint(2 * fields / np.log(SCALE))
    own = (np.exp(2 * fields - scales * np.log(SCALE)), scales)
    runs = (starts, forests.opposites(places), forests.in_runs(places, weights, weights))
    products, powers = np.ones(spins.graph.size), np.empty(spins.graph.size)
    state, batch = (0, False, np.inf, np.inf), 1 + UPDATES_PER_CALL // (1 + len(ratios) + len(products))
    finished = False
    with Task("Passing messages") as task:
        while not finished:
            finished, state = _sweeps(runs, own, ratios, products, powers, tolerance, sweeps, batch, state)
            task.update(status=f"sweep {state[0]}")
    totals = (np.log(products) + powers * np.log(SCALE)) / 2 + (spins.fields - fields)
    return _Swept(spins, totals, ratios.take(places), weights), state[0]


@jit(inline="always")
def _product(total: float, scales: float, ratios: Array, begin: int, end: int) -> tuple[float, float]:
    """A site's odds, as total × SCALE^scales."""
    for place in range(np.uint64(begin), np.uint64(end)):
        total *= ratios[place]
        if total > SCALE:
            total, scales = total / SCALE, scales + 1
        elif total < 1 / SCALE:
            total, scales = total * SCALE, scales - 1
    return total, scales


@jit(inline="always")
def _visit(step: int, size: int, sweep: int) -> int:
    """One sweep there and back solves a chain. Later ones take the even sites first, so updates overlap."""
    if sweep < 2:
        return size - 1 - step if sweep else step
    evens = (size + 1) // 2
    return 2 * step if step < evens else 2 * (step - evens) + 1


@jit
def _sweeps(
    runs: tuple[Indices, Indices, Array],
    own: tuple[Array, Array],
    ratios: Array,
    totals: Array,
    powers: Array,
    tolerance: float,
    most: int,
    batch: int,
    state: State,
) -> tuple[bool, State]:
    """Take up to ``batch`` more sweeps. After the last of all, a site's odds are totals × SCALE^powers."""
    (starts, opposite, couplings), (odds, shifts) = runs, own
    size = len(starts) - 1
    sweep, damped, best, earlier = state
    while sweep < most:
        if sweep == state[0] + batch:
            return False, (sweep, damped, best, earlier)
        change = 0.0
        for step in range(size):
            site = _visit(step, size, sweep % WINDOW)
            total, scales = _product(odds[site], shifts[site], ratios, starts[site], starts[site + 1])
            if scales:
                total = min(max(total * SCALE**scales, SCALE**-2), SCALE**2)
            change, totals[site] = max(change, abs(total / totals[site] - 1)), total
            for place in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
                sent = _send(couplings[place], total, ratios[place])
                ratios[opposite[place]] = np.sqrt(sent * ratios[opposite[place]]) if damped else sent
        sweep, best = sweep + 1, min(best, change)
        if change <= tolerance and sweep > 1:
            break
        if sweep % WINDOW == 0:
            if best > earlier / 2:
                if damped:
                    break
                damped, best = True, np.inf
            earlier, best = best, np.inf
    for site in range(size):
        totals[site], powers[site] = _product(
            odds[site], shifts[site], ratios, starts[site], starts[site + 1]
        )
    return True, (sweep, damped, best, earlier)


@jit
def _measure(ends: Indices, weights: Array, odds: Array, ratios: Array) -> tuple[float, Array, Array]:
    down = 1 / (1 + odds)
    residual, slopes, squares = 0.0, np.empty(ends.shape), np.empty(len(weights))
    for edge in range(len(weights)):
        i, j, to_i, to_j = ends[0, edge], ends[1, edge], ratios[0, edge], ratios[1, edge]
        new_i, new_j, slopes[0, edge], slopes[1, edge], squares[edge] = _swept(
            weights[edge], odds[i] * down[i], down[i], to_i, odds[j] * down[j], down[j], to_j
        )
        residual = max(residual, abs(new_i - to_i) / (new_i + to_i), abs(new_j - to_j) / (new_j + to_j))
    return residual, slopes, squares
