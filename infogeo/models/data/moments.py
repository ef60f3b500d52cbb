"""The means and covariance of the sites' statistics: all that a pairwise model can tell about data."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infogeo.checks import listed
from infogeo.errors import InputError, TooLargeError
from infogeo.memory import require_memory
from infogeo.models import labels
from infogeo.models.data.samples import Samples, as_samples
from infogeo.models.labels import Names, NamesLike
from infogeo.models.validation import Array, Indices, checked_names, real_array, real_number

MAX_SIZE = 10_000
ROUNDING = 1e-9
BLOCK_CELLS = 2**23  # Sums of this many ±1 are exact in single precision.
Encoder = Callable[[NDArray[np.int8]], NDArray[np.int8 | np.bool_]]


class SiteMoments:
    """⟨T⟩ and the covariance of T, which lists ``widths[i]`` statistics for each variable i in turn."""

    means: Array
    covariance: Array
    count: float | None
    given_names: tuple[str, ...] | None
    widths: Indices

    def __init__(
        self, means: Array, covariance: Array, count: float | None, names: Names | None, widths: Indices
    ) -> None:
        means.flags.writeable = covariance.flags.writeable = False
        vars(self).update(means=means, covariance=covariance, count=count, given_names=names, widths=widths)

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self.widths)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables' names, which default to their indices."""
        return self.given_names or labels.numbered(self.size)

    @cached_property
    def sites(self) -> Indices:
        """The variable of each statistic."""
        return np.repeat(np.arange(self.size), self.widths)

    @property
    def spans(self) -> list[slice]:
        """The statistics of each variable."""
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.widths).tolist()])]

    @property
    def second_moments(self) -> Array:
        """The matrix ⟨T Tᵀ⟩, which for spins is ⟨s_i s_j⟩."""
        return self.covariance + np.outer(self.means, self.means)

    def with_count(self, count: float) -> Self:
        """The same moments, as those of ``count`` samples."""
        count = _checked_count(count)
        return self._trusted(self.means, self.covariance, count, self.given_names, self.widths)

    def mixed_with(self, added: float, means: Array, products: Array) -> Self:
        """The moments after adding so many samples whose own ⟨T⟩ and ⟨T Tᵀ⟩ are these."""
        if self.count is None:
            raise InputError("A pseudocount needs the number of samples: Moments(means, covariance, count).")
        total = self.count + added
        kept = self.count / total
        means = kept * self.means + (1 - kept) * means
        covariance = kept * self.second_moments + (1 - kept) * products - np.outer(means, means)
        return self._trusted(means, covariance, total, self.given_names, self.widths)

    @classmethod
    def _trusted(
        cls, means: Array, covariance: Array, count: float | None, names: Names | None, widths: Indices
    ) -> Self:
        moments = cls.__new__(cls)
        SiteMoments.__init__(moments, means, covariance, count, names, widths)
        return moments

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Moments are immutable: build new ones to change {name}.")

    def __repr__(self) -> str:
        return f"SiteMoments({self.size} variables, {self.count:,.10g} samples)"


class Moments(SiteMoments):
    """The means ⟨s_i⟩ and the covariance ⟨s_i s_j⟩ − ⟨s_i⟩⟨s_j⟩ of ±1 spins.

    Parameters
    ----------
    means, covariance
        A vector, and a symmetric matrix with no negative eigenvalue, divided by the sample count. The
        diagonal of a linear-response covariance differs from 1 − m², and is accepted.
    count
        The number of samples behind them, which pseudocounts, penalties and standard errors need.
    names
        The spins' names. A Series and a data frame bring their own, and are matched by them.

    Examples
    --------
    >>> Moments.from_samples([[1, 1], [1, 0], [0, 0], [0, 0]]).covariance
    array([[1.  , 0.5 ],
           [0.5 , 0.75]])
    """

    def __init__(
        self, means: ArrayLike, covariance: ArrayLike, count: float | None = None, names: NamesLike = None
    ) -> None:
        vector, matrix, given = _shaped(means, covariance, names, ("covariance", "means"))
        count = None if count is None else _checked_count(count)
        super().__init__(vector, _symmetric(matrix), count, given, np.ones(len(vector), int))
        _require_possible(self)

    @classmethod
    def from_samples(cls, data: object, **options: Any) -> Moments:
        """The moments of samples. ``data`` and the options, such as ``weights``, are as in ``as_samples``."""
        samples = as_samples(data, **options)
        if samples.levels is not None:
            raise InputError("Moments describe ±1 spins. Give Potts data to fit as samples.")
        means, products = raw_moments(samples, samples.shape[1], np.asarray)
        np.fill_diagonal(products, 1.0)
        products -= np.outer(means, means)
        widths = np.ones(len(means), int)
        return cls._trusted(np.clip(means, -1, 1), products, samples.count, samples.given_names, widths)

    @classmethod
    def from_binary(
        cls, rates: ArrayLike, pair_rates: ArrayLike, count: float | None = None, names: NamesLike = None
    ) -> Moments:
        """The moments of s = 2x − 1, from P(x_i = 1) and the matrix P(x_i = x_j = 1), less its diagonal."""
        single, pairs, names = _shaped(rates, pair_rates, names, ("pair_rates", "rates"))
        pairs = pairs + np.diag(single - pairs.diagonal())
        return cls(2 * single - 1, 4 * (pairs - np.outer(single, single)), count, names)

    def with_pseudocount(self, pseudocount: float) -> Moments:
        """The moments after adding ``pseudocount`` to each cell of every pair's 2×2 table of counts."""
        return self.mixed_with(4 * pseudocount, np.zeros(self.size), np.eye(self.size))

    def select(self, indices: object) -> Moments:
        """The moments of some of the spins, given by index or by name, or marked true in a mask."""
        kept = np.asarray(indices)
        if kept.dtype == bool:
            kept = np.flatnonzero(labels.vector(indices, self.names, "The mask"))
        elif kept.dtype.kind in "UO":
            kept = np.array(labels.places(kept.tolist(), self.names, "The selection", whole=False))
        names, covariance = tuple(self.names[index] for index in kept), self.covariance[np.ix_(kept, kept)]
        return self._trusted(self.means[kept], covariance, self.count, names, self.widths[kept])

    def __repr__(self) -> str:
        samples = "" if self.count is None else f", {self.count:,.10g} samples"
        return f"Moments({self.size} spins{samples})"


def _checked_count(count: float) -> float:
    if real_number(count, "count") <= 0:
        raise InputError(f"count is the number of samples, so it must be positive, not {count}.")
    return float(count)


def raw_moments(samples: Samples, width: int, statistics: Encoder) -> tuple[Array, Array]:
    """⟨T⟩ and ⟨T Tᵀ⟩, where ``statistics`` turns rows of values into ``width`` columns of 0 or ±1."""
    if width > MAX_SIZE:
        raise TooLargeError(
            f"The covariance of {width:,} variables would take {8e-9 * width**2:,.0f} GB; the limit is "
            f"{MAX_SIZE:,}. If the variables are the rows of the data, pass transpose=True (--transpose)."
        )
    require_memory(16 * width**2, f"The covariance of {width:,} variables", "Take fewer variables.")
    sums, products = np.zeros(width), np.zeros((width, width))
    step = max(min(width, 4096), BLOCK_CELLS // max(width, 1))
    for start in range(0, len(samples), step):
        rows = slice(start, start + step)
        block = statistics(samples.values[rows]).astype(np.float32)
        root = np.ones(len(block), np.float32) if samples.weights is None else np.sqrt(samples.weights[rows])
        if samples.weights is not None:
            block = block * root[:, None]
        sums += root @ block
        products += block.T @ block
    products /= samples.count
    return sums / samples.count, products


def _shaped(
    means: object, second: object, names: NamesLike, what: tuple[str, str]
) -> tuple[Array, Array, Names | None]:
    second, means, given = labels.matrix_and_vector(second, means, names, what)
    vector, matrix = real_array(means, what[1]), real_array(second, what[0])
    if vector.ndim != 1 or not vector.size or matrix.shape != 2 * vector.shape:
        raise InputError(
            f"The {what[1]} must be a vector of N numbers and {what[0]} an N×N matrix, but their shapes are "
            f"{vector.shape} and {matrix.shape}."
        )
    return vector, matrix, checked_names(given, len(vector))


def _symmetric(matrix: Array) -> Array:
    if np.array_equal(matrix, matrix.T):
        return matrix
    gap = np.abs(matrix - matrix.T)
    if gap.max() > 1e-6 * np.abs(matrix).max():
        i, j = np.unravel_index(gap.argmax(), gap.shape)
        raise InputError(
            f"The covariance must be symmetric, but [{i}, {j}] is {matrix[i, j]} and [{j}, {i}] is "
            f"{matrix[j, i]}. Fill both triangles."
        )
    return (matrix + matrix.T) / 2


def _require_possible(moments: Moments) -> None:
    means, covariance, names = moments.means, moments.covariance, moments.names
    outside = np.flatnonzero(np.abs(means) > 1 + ROUNDING)
    if len(outside):
        found = listed(f"{names[i]!r} has {means[i]:g}" for i in outside)
        raise InputError(f"The mean of a ±1 spin lies between -1 and 1, but {found}.")
    variances = covariance.diagonal()
    if variances.max() > ROUNDING and np.allclose(variances, means * (1 - means), rtol=0.05, atol=ROUNDING):
        raise InputError(
            "These are moments of 0/1 units, since each variance is m(1 − m), but Moments takes ±1 spins. "
            "Use Moments(2*means - 1, 4*covariance), or Moments.from_binary."
        )
    try:
        np.linalg.cholesky(covariance + ROUNDING * np.eye(len(means)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariance)
        weights = np.abs(vectors[:, 0])
        found = listed(repr(names[i]) for i in np.flatnonzero(weights > weights.max() / 3))
        raise InputError(
            f"No distribution has these moments: the covariance has the negative eigenvalue {values[0]:.3g}, "
            f"mainly along {found}. Estimate every entry from the same samples, and do not round them."
        ) from None
