"""Belief propagation on spins, as sequential sweeps over messages exp 2u."""

from __future__ import annotations

import numpy as np

from infogeo.cache.jit import jit
from infogeo.codegen.kernels import kernel
from infogeo.forward import forests
from infogeo.forward.graph import Graph
from infogeo.models.validation import Array, Indices

MAX_COUPLING = 50.0  # With the next two, this keeps every product within floating-point range.
MAX_FIELD = 1e6
SCALE = 1e100
WINDOW = 30  # Sweeps within which the change must halve.

_send = kernel("infogeo.symbolic.bethe_messages.ratio_formula", backend="numba")


def propagate(
    graph: Graph, couplings: Array, fields: Array, messages: Array, tolerance: float, sweeps: int
) -> tuple[Array, int]:
    """The messages, and the sweeps taken, once they settle or stop improving even when damped."""
    if np.abs(couplings).max(initial=0) > MAX_COUPLING:
        return messages, 0
    starts, places = forests.incidence(graph.size, graph.ends)
    ratios = forests.in_runs(places, np.exp(2 * messages))
    runs = (starts, forests.opposites(places), forests.in_runs(places, np.exp(2 * couplings)))
    taken = _sweeps(runs, np.clip(2 * fields, -MAX_FIELD, MAX_FIELD), ratios, tolerance, sweeps)
    return np.log(ratios[places]) / 2, taken


@jit
def _sweeps(
    runs: tuple[Indices, Indices, Array], logs: Array, ratios: Array, tolerance: float, most: int
) -> int:
    starts, opposite, couplings = runs
    size = len(logs)
    own, own_scales, totals = np.empty(size), np.empty(size, np.int64), np.ones(size)
    for site in range(size):
        own_scales[site] = round(logs[site] / np.log(SCALE))
        own[site] = np.exp(logs[site] - own_scales[site] * np.log(SCALE))
    damped, best, earlier = False, np.inf, np.inf
    for sweep in range(most):
        change = 0.0
        for step in range(size):
            # Both directions in turn, so that a chain needs two sweeps.
            site = size - 1 - step if sweep % 2 else step
            begin, end = np.uint64(starts[site]), np.uint64(starts[site + 1])
            total, scales = own[site], own_scales[site]
            for place in range(begin, end):
                total *= ratios[place]
                if total > SCALE:
                    total, scales = total / SCALE, scales + 1
                elif total < 1 / SCALE:
                    total, scales = total * SCALE, scales - 1
            if scales:
                total = min(max(total * SCALE ** float(scales), SCALE**-2), SCALE**2)
            change = max(change, abs(total / totals[site] - 1))
            totals[site] = total
            for place in range(begin, end):
                sent = _send(couplings[place], total, ratios[place])
                ratios[opposite[place]] = np.sqrt(sent * ratios[opposite[place]]) if damped else sent
        if change <= tolerance and sweep:
            return sweep + 1
        best = min(best, change)
        if sweep % WINDOW == WINDOW - 1:
            if best > earlier / 2:
                if damped:
                    return sweep + 1
                damped, best = True, np.inf
            earlier, best = best, np.inf
    return most
