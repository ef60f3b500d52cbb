"""The moments of Potts data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infogeo.graphs.pairs import Pairs
from infogeo.models.data.moments import raw_moments
from infogeo.models.data.samples import Samples
from infogeo.models.validation import Array, Indices


def indicator_encoder(states: Indices) -> Callable[[Any], Any]:
    """The function that turns rows of states into rows of indicators."""
    values = np.concatenate([np.arange(count, dtype=np.int8) for count in states])
    return lambda rows: rows.repeat(states, axis=1) == values


@dataclass(frozen=True, eq=False, repr=False)
class Indicators:
    """⟨T⟩ and ⟨T Tᵀ⟩, where T holds the indicators of every state of every variable, one after another."""

    means: Array
    products: Array
    states: Indices
    count: float
    given_names: tuple[str, ...] | None
    names: tuple[str, ...]

    @classmethod
    def of(cls, samples: Samples) -> Indicators:
        """The moments of Potts samples."""
        states = samples.states
        means, products = raw_moments(samples, int(states.sum()), indicator_encoder(states))
        return cls(means, products, states, samples.count, samples.given_names, samples.names)

    @property
    def covariance(self) -> Array:
        """The covariance of the indicators."""
        return self.products - np.outer(self.means, self.means)

    @property
    def sites(self) -> Indices:
        """The variable of each indicator."""
        return np.repeat(np.arange(len(self.states)), self.states)

    @property
    def spans(self) -> list[slice]:
        """The indicators of each variable."""
        ends = np.cumsum(self.states).tolist()
        return [slice(end - count, end) for end, count in zip(ends, self.states.tolist(), strict=True)]

    @property
    def commonest(self) -> NDArray[np.int8]:
        """The commonest state of each variable."""
        return np.array([self.means[span].argmax() for span in self.spans], np.int8)

    def coupled(self, pairs: Pairs) -> Pairs:
        """The pairs of indicators that belong to these pairs of variables."""
        allowed = np.triu(pairs.matrix(1.0) > 0)[np.ix_(self.sites, self.sites)]
        return Pairs(len(allowed), np.array(allowed.nonzero()))

    def with_pseudocount(self, pseudocount: float) -> Indicators:
        """The moments with uniform samples that add ``pseudocount`` to each cell of the largest table."""
        total = self.count + pseudocount * float(np.prod(np.sort(self.states)[-2:]))
        kept, sites = self.count / total, self.sites
        uniform = 1 / self.states[sites]
        products = np.where(sites[:, None] == sites, np.diag(uniform), np.outer(uniform, uniform))
        return replace(
            self,
            means=kept * self.means + (1 - kept) * uniform,
            products=kept * self.products + (1 - kept) * products,
            count=total,
        )

    def __repr__(self) -> str:
        return f"Indicators({len(self.states)} Potts variables, {self.count:,.10g} samples)"
