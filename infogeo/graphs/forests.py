"""Compiled loops on spanning forests. One call of ``csgraph`` takes about as long as a small solve."""

import numpy as np

from infogeo.cache.jit import jit
from infogeo.models.validation import Array, Indices


@jit
def _root(parent: Indices, site: int) -> int:
    while parent[site] != site:
        parent[site] = parent[parent[site]]
        site = parent[site]
    return site


@jit
def kruskal(size: int, ends: Indices, order: Indices) -> tuple[Indices, Indices]:
    """The spanning forest that takes edges greedily in ``order``, and the first site of each component."""
    parent = np.arange(size)
    forest = np.empty(size, np.int64)
    count = 0
    for edge in order:
        first, second = _root(parent, ends[0, edge]), _root(parent, ends[1, edge])
        if first != second:
            parent[max(first, second)] = min(first, second)
            forest[count] = edge
            count += 1
            if count == size - 1:
                break
    for site in range(size):
        parent[site] = parent[parent[site]]
    return forest[:count], parent


@jit
def incidence(size: int, ends: Indices) -> tuple[Indices, Indices]:
    """Where each site's run of edge ends begins, and the place of each end in those runs."""
    starts = np.zeros(size + 2, np.int64)
    for edge in range(ends.shape[1]):
        starts[ends[0, edge] + 2] += 1
        starts[ends[1, edge] + 2] += 1
    for site in range(size):
        starts[site + 2] += starts[site + 1]
    places = np.empty(ends.shape, np.uint32)
    for edge in range(ends.shape[1]):
        for side in range(2):
            places[side, edge] = starts[ends[side, edge] + 1]
            starts[ends[side, edge] + 1] += 1
    return starts[:-1], places


@jit
def in_runs(places: Indices, at_first: np.ndarray, at_second: np.ndarray) -> np.ndarray:
    """Values at the two ends of each edge, laid out in the sites' runs."""
    arranged = np.empty(places.size, at_first.dtype)
    for edge in range(places.shape[1]):
        arranged[places[0, edge]], arranged[places[1, edge]] = at_first[edge], at_second[edge]
    return arranged


def opposites(places: Indices) -> Indices:
    """For each place in the runs, the place of the same edge's other end."""
    return in_runs(places, places[1], places[0])


@jit
def satisfy(size: int, ends: Indices, couplings: Array) -> Array:
    """Spins that satisfy every coupling, with +1 at each component's first site. Zeros if there are none.

    Node 2i stands for s_i = +1 and 2i + 1 for s_i = −1. A coupling joins the nodes that it favours together.
    """
    parent, spins = np.arange(2 * size), np.zeros(size)
    for edge in range(len(couplings)):
        if couplings[edge] != 0:
            first = _root(parent, 2 * ends[0, edge])
            second = _root(parent, 2 * ends[1, edge] + (1 if couplings[edge] < 0 else 0))
            if first == second ^ 1:
                return spins
            low, high = min(first, second), max(first, second)
            parent[high], parent[high ^ 1] = low, low ^ 1
    for site in range(size):
        spins[site] = -1 if _root(parent, 2 * site) % 2 else 1
    return spins
