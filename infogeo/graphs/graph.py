"""The graph of a pairwise model, with what the Bethe and TRW solvers ask of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infogeo.graphs import forests
from infogeo.models.validation import Array, Indices

SAMPLE = 5000


@dataclass(frozen=True, eq=False)
class Graph:
    """``ends`` has one column for each edge. Values for each end of each edge have the same shape."""

    size: int
    ends: Indices

    @classmethod
    def of(cls, size: int, first: Any, second: Any) -> Graph:
        """The graph with these edges."""
        return cls(size, np.array([first, second], dtype=np.int64))

    @property
    def edge_count(self) -> int:
        """The number of edges."""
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
        """Whether there is no cycle."""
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
        # The first edges nearly always settle it for couplings of random sign.
        for count in sorted({min(self.edge_count, SAMPLE), self.edge_count}):
            ends, signs = np.ascontiguousarray(self.ends[:, :count]), np.sign(couplings[:count])
            spins = forests.satisfy(self.size, ends, signs)
            if (spins[ends[0]] * spins[ends[1]] != signs).any():
                return None
        return spins

    def aligned_spins(self, couplings: Array, fields: Array) -> Array:
        """The state that satisfies the strongest forest of couplings, turned to suit the fields.

        It is a ground state of the couplings wherever they are not frustrated.
        """
        forest = self.heaviest_forest(np.abs(couplings))
        spins = forests.satisfy(self.size, self.ends.take(forest, axis=1), np.sign(couplings[forest]))
        return np.where(np.bincount(self.components, spins * fields)[self.components] < 0, -spins, spins)
