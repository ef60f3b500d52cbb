"""The edge appearances ρ of the tree-reweighted approximation.

They are valid, and TRW is an upper bound, if each is at most the probability of its edge under one
distribution over spanning forests.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infogeo.errors import InputError
from infogeo.graphs import forests, validity
from infogeo.graphs.graph import Graph
from infogeo.graphs.reading import edge_values
from infogeo.models.validation import Array
from infogeo.numerics import linear

RESISTANCE_LIMIT = 1000  # Sites up to which a dense inverse is cheap.
FOREST_COUNT = 12  # More would even out ρ further, at the cost of one pass over the edges each.
DEFAULT_BUDGET, GIVEN_BUDGET = 3 * 10**7, 5 * 10**8  # Steps spent on a proof, beyond 50 for each edge.


class Appearance(NamedTuple):
    """ρ for each edge, and whether it is known to be valid."""

    values: Array
    valid: bool


def edge_appearance(graph: Graph, rho: object = None, names: Sequence[str] | None = None) -> Appearance:
    """ρ on a graph. It does not depend on the couplings.

    ``rho`` is as in ``TRW``, except for ``"optimal"``. The default is uniform where that is valid, and
    otherwise comes from a uniformly random spanning forest. Large sparse graphs average a few forests.

    >>> edge_appearance(Graph(4, np.array([[0, 0, 1, 2], [1, 2, 2, 3]]))).values.round(3)
    array([0.667, 0.667, 0.667, 1.   ])
    """
    if rho is None:
        return Appearance(_default(graph), True)
    values = _uniform(graph) if isinstance(rho, str) and rho == "uniform" else _given(graph, rho, names)
    return Appearance(values, _is_valid(graph, values, GIVEN_BUDGET))


def _default(graph: Graph) -> Array:
    small = graph.size <= RESISTANCE_LIMIT or linear.is_dense(graph.size, graph.edge_count)
    # On a large graph the proof costs more than the solve, and is worth it only to keep a lattice's symmetry.
    if small or graph.is_forest or np.ptp(np.bincount(graph.ends.ravel())) == 0:
        uniform = _uniform(graph)
        if _is_valid(graph, uniform, DEFAULT_BUDGET):
            return uniform
    return _resistances(graph) if small else _balanced_forests(graph)


def _uniform(graph: Graph) -> Array:
    """Sano's (N − 1)/|E|, within each connected component."""
    if graph.rank == graph.size - 1:
        return np.full(graph.edge_count, graph.rank / max(graph.edge_count, 1))
    component = graph.components[graph.ends[0]]
    return (np.bincount(graph.components)[component] - 1) / np.bincount(component)[component]


def _resistances(graph: Graph) -> Array:
    """Each edge's probability in a uniformly random spanning forest, by Kirchhoff's theorem."""
    first, second = graph.ends
    laplacian = np.diag(graph.degrees(np.ones(graph.edge_count)))
    laplacian[first, second] = laplacian[second, first] = -1
    laplacian[graph.components, graph.components] += 1
    potential = np.linalg.inv(laplacian)
    return np.minimum(potential[first, first] + potential[second, second] - 2 * potential[first, second], 1)


def _balanced_forests(graph: Graph) -> Array:
    """The average of forests that each prefer the edges least used so far."""
    # The appearances when the sites are ranked at random and each joins its lowest neighbour below it.
    local = (1 / (1 + graph.degrees(np.ones(graph.edge_count))))[graph.ends].sum(axis=0)
    order = np.argsort(-local, kind="stable")
    uses = np.zeros(graph.edge_count, np.int8)
    for _ in range(FOREST_COUNT):
        uses[forests.kruskal(graph.size, graph.ends, order[np.argsort(uses[order], kind="stable")])[0]] += 1
    if uses.all():
        return uses / FOREST_COUNT
    return (uses / FOREST_COUNT + local) / 2


def _is_valid(graph: Graph, rho: Array, budget: int) -> bool:
    if graph.is_forest or rho.max() * graph.size <= 2 * validity.CAPACITY:
        return True  # Every edge of a complete graph can appear with probability 2/N.
    if rho.sum() > graph.rank * validity.CAPACITY:
        return False
    starts, places = forests.incidence(graph.size, graph.ends)
    runs = (starts, forests.in_runs(places, *graph.ends[::-1]), forests.opposites(places).astype(np.int64))
    share, slack = forests.in_runs(places, rho / 2, rho / 2), validity.CAPACITY - graph.degrees(rho / 2)
    flow = (runs, share, slack, budget + 50 * graph.edge_count)
    return validity.push_excess(*flow) and validity.empty_each_site(*flow)


def _given(graph: Graph, rho: object, names: Sequence[str] | None) -> Array:
    if isinstance(rho, str):
        raise InputError(f"rho must be 'uniform', 'optimal', a number or values for each edge, not {rho!r}.")
    values = edge_values(rho, graph.size, graph.ends, names, "rho")
    outside = np.flatnonzero((values < 1e-12) | (values > 1))
    if len(outside):
        raise InputError(
            f"rho is {values[outside[0]]:g} on the edge {tuple(graph.ends[:, outside[0]].tolist())}, but it "
            "is a probability and divides the coupling: give a value between 1e-12 and 1."
        )
    return values
