"""The graph of a pairwise model, with what the Bethe and TRW solvers ask of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infogeo.graphs import forests
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices


@dataclass(frozen=True, eq=False)
class Graph:
    """``ends`` has one column for each edge. Values for each end of each edge have the same shape."""

    size: int
    ends: Indices

    @property
    def edge_count(self) -> int:
        return self.ends.shape[1]

    @cached_property
    def components(self) -> Indices:
        """The first site of each site's connected component."""
        return forests.kruskal(self.size, self.ends, np.arange(self.edge_count))[1]

    @cached_property
    def rank(self) -> int:
        """The number of edges in a spanning forest."""
        return int(np.count_nonzero(self.components != np.arange(self.size)))

    @property
    def is_forest(self) -> bool:
        return self.edge_count < max(self.size, 1) and self.edge_count == self.rank

    def at_sites(self, values: Array) -> Array:
        """The sum at each site of values given for each end."""
        return np.bincount(self.ends.ravel(), values.ravel(), self.size).astype(float, copy=False)

    def degrees(self, weights: Array) -> Array:
        """The sum at each site of values given for each edge."""
        return self.at_sites(np.array([weights, weights]))

    def heaviest_forest(self, weights: Array) -> Indices:
        """The edges of a spanning forest of the greatest weight."""
        return forests.kruskal(self.size, self.ends, np.argsort(-weights, kind="stable"))[0]

    def unfrustrated_spins(self, couplings: Array) -> Array | None:
        """A state that satisfies every coupling, if there is one."""
        spins = forests.satisfy(self.size, self.ends, couplings)
        return spins if spins.all() else None

    def aligned_spins(self, couplings: Array, fields: Array) -> Array:
        """The state that satisfies the strongest forest of couplings, turned to suit the fields.

        It is a ground state of the couplings wherever they are not frustrated.
        """
        forest = self.heaviest_forest(np.abs(couplings))
        spins = forests.satisfy(self.size, self.ends.take(forest, axis=1), couplings[forest])
        return np.where(np.bincount(self.components, spins * fields)[self.components] < 0, -spins, spins)


def graph_of(model: Ising | Potts) -> Graph:
    """The graph of a model, with the edges in the order of its couplings."""
    if isinstance(model, Ising):
        return Graph(model.size, np.array(model.edges[:2], np.int64))
    return Graph(model.size, np.array(list(model.couplings), np.int64).reshape(-1, 2).T.copy())
