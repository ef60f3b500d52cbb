"""The data's variables, as every likelihood sees them: sites with statistics T and their moments.

A model is then a field for each statistic, and a symmetric matrix of couplings between statistics.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infogeo.families.basis import ProductBasis
from infogeo.graphs.pairs import Pairs
from infogeo.methods import Method
from infogeo.models.data.moments import SiteMoments
from infogeo.models.data.samples import Samples
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices

EMPTY = 1e-13  # A probability this small is rounding error.
Flags = NDArray[np.bool_]
States = NDArray[np.int8]
Reals = NDArray[np.floating]
Tables = dict[tuple[int, int], Array]


class Landmarks(NamedTuple):
    """Each variable's lowest value, its commonest, and the one at which it counts as not active."""

    lowest: States
    commonest: States
    resting: States


@dataclass(eq=False)
class Sites(ABC):
    """Variables of one kind.

    Attributes
    ----------
    states
        The number of states of each variable.
    free
        The statistics that are independent of each other.
    prior_weight
        The share of the prior that falls on one coupling of statistics.
    exact_bits
        The size, as log₂ of the number of joint states, up to which an exact fit takes a few seconds.
    moment_method, regresses_pseudocount
        A cheap method that needs the moments alone, and whether ``weighted_rows`` takes a pseudocount.
    unit_shift, unit_scales, unit_starts
        The sampler's 0/1 units are shift + scale·T. Where a site has several, ``unit_starts`` bounds them.
    unit_variance, unit_work
        The largest variance of a site's units, and the time to update one, beside 1 for a spin.
    """

    moments: SiteMoments
    states: Indices
    free: Indices
    unit_scales: Array
    unit_starts: Indices
    prior_weight: ClassVar[float]
    exact_bits: ClassVar[int]
    moment_method: ClassVar[Method]
    regresses_pseudocount: ClassVar[bool]
    unit_shift: ClassVar[float]
    unit_variance: ClassVar[float]
    unit_work: ClassVar[int]

    @abstractmethod
    def constant(self) -> Flags:
        """Flags for the variables that never change."""

    @abstractmethod
    def landmarks(self) -> Landmarks:
        """The values from which chains start, and against which activity is counted."""

    @abstractmethod
    def with_pseudocount(self, pseudocount: float) -> SiteMoments:
        """The moments with uniform samples that add ``pseudocount`` to each cell of the largest table."""

    @abstractmethod
    def least_cells(self, pairs: Pairs) -> Array:
        """The probability of each pair's rarest combination of values."""

    @abstractmethod
    def free_fields(self) -> Array:
        """The fields that give uncoupled sites their means."""

    @abstractmethod
    def coupled(self, pairs: Pairs) -> Pairs:
        """The pairs of statistics that belong to these pairs of variables."""

    @abstractmethod
    def basis(self, pairs: Pairs) -> ProductBasis:
        """The family of the ``free`` statistics and of their products, pair by pair."""

    @abstractmethod
    def encode(self, rows: States) -> NDArray[np.int8 | np.bool_]:
        """The statistics of rows of values. It turns the sampler's states into its units as well."""

    @abstractmethod
    def weighted_rows(self, samples: Samples, pseudocount: float) -> tuple[States, Array]:
        """The samples, with the pseudocount, as rows and their weights."""

    @abstractmethod
    def slopes(self, local: Reals, observed: Reals) -> Reals:
        """The slope of the pseudolikelihood's loss in each local field."""

    @abstractmethod
    def unit_states(self, values: States) -> States:
        """Values as the sampler's states."""

    @abstractmethod
    def laid_out(
        self, fields: Array, couplings: Array, pairs: Pairs
    ) -> tuple[Array | Tables, Array | list[Array]]:
        """The couplings and the fields as this kind's model holds them."""

    @abstractmethod
    def model(self, fields: Array, couplings: Array, pairs: Pairs) -> Ising | Potts:
        """The model with these parameters, and the data's names."""

    @abstractmethod
    def parameters(self, model: Ising | Potts) -> tuple[Array, Array]:
        """The fields and couplings of a model, in the zero-sum gauge."""

    def in_gauge(self, fields: Array, couplings: Array) -> tuple[Array, Array]:
        """The same distribution's parameters with nothing but on the ``free`` statistics."""
        return fields, couplings

    def zero_sum(self, couplings: Array) -> Array:
        """The couplings in the gauge that favours no state, and so keeps them smallest."""
        return couplings

    def zero_sum_entries(self, pairs: Pairs) -> Array | None:
        """The matrix from the couplings of ``basis`` to those in the zero-sum gauge, if they differ."""
        return None

    def dimension(self, pairs: Pairs) -> int:
        """The number of independent parameters."""
        free, (first, second) = self.states - 1, pairs.ends
        return int(free.sum() + free[first] @ free[second])

    def largest_couplings(self, couplings: Array, pairs: Pairs) -> Array:
        """The size of each pair's largest coupling."""
        _, couplings = self.in_gauge(np.zeros(len(couplings)), couplings)
        return self._by_pair(np.maximum, np.abs(couplings), pairs)

    def _by_pair(self, reduction: np.ufunc, matrix: Array, pairs: Pairs) -> Array:
        starts = np.cumsum(self.moments.widths) - self.moments.widths
        return reduction.reduceat(reduction.reduceat(matrix, starts, axis=1), starts, axis=0)[pairs.ends]
