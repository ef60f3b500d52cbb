"""A free energy that is a sum over edges, compiled to stand where a Plefka series of one term would."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from infogeo.codegen.kernels import load
from infogeo.codegen.printing import function_source
from infogeo.models.ising import Ising
from infogeo.series.compiled import Family, SiteSeries, compiled_vertices
from infogeo.symbolic.edge_terms import EdgeTerm, edge_formula, edge_term


@lru_cache(maxsize=64)
def edge_kernel(term: EdgeTerm, *derivatives: str) -> Callable[[Any, Any, Any], Any]:
    """The listed derivatives of an edge term, as a function of arrays of m_i, m_j and J."""
    compiled = load(function_source(edge_formula(edge_term(term), *derivatives), "numpy"))
    return lambda m_i, m_j, couplings: np.broadcast_arrays(*compiled(m_i, m_j, couplings), couplings)[:-1]


def edge_gradient(term: EdgeTerm, means: Any, first: Any, second: Any, couplings: Any) -> tuple[float, Any]:
    """The sum of the term over the edges, and its gradient by the means."""
    values, on_i, on_j = edge_kernel(term, "", "i", "j")(means[first], means[second], couplings)
    return values.sum(), np.bincount(first, on_i, len(means)) + np.bincount(second, on_j, len(means))


class EdgeSeries(SiteSeries):
    """Σ_edges term(m_i, m_j, J_ij) for ±1 spins, with its gradient and Hessian."""

    def __init__(self, term: EdgeTerm, model: Ising) -> None:
        super().__init__(Family(1), {2: model.couplings}, compiled_vertices("ising"))
        self.term, self.edges = term, model.edges

    def seconds(self, *ranks: int, limit: float = np.inf) -> float:
        self._require_room(max(ranks))
        return 1e-4 + 1e-7 * len(self.edges.weights)

    def with_gradients(self, means: Any) -> tuple[Any, Any]:
        value, gradient = edge_gradient(self.term, means, *self.edges)
        return np.array([value]), gradient[None]

    def derivative(self, means: Any, rank: int, weights: Any = None) -> Any:
        self._require_room(2)
        first, second, couplings = self.edges
        across, on_i, on_j = edge_kernel(self.term, "ij", "ii", "jj")(means[first], means[second], couplings)
        hessian = np.diag(np.bincount(first, on_i, len(means)) + np.bincount(second, on_j, len(means)) + 0.0)
        hessian[first, second] = hessian[second, first] = across
        return hessian if weights is None else weights[0] * hessian
