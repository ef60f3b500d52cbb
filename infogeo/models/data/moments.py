"""The means and covariance of ±1 spins: all that a pairwise model can tell about data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError, TooLargeError
from infogeo.memory import require_memory
from infogeo.models import labels
from infogeo.models.data.samples import Samples, as_samples
from infogeo.models.validation import Array, checked_names, real_array, real_number

MAX_SIZE = 10_000
ROUNDING = 1e-9
BLOCK_CELLS = 2**23  # Sums of this many ±1 are exact in single precision.


class Moments:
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

    means: Array
    covariance: Array
    count: float | None
    given_names: tuple[str, ...] | None

    def __init__(
        self, means: Any, covariance: Any, count: float | None = None, names: Iterable[Any] | None = None
    ) -> None:
        vector, matrix, given = _shaped(means, covariance, names, ("covariance", "means"))
        if count is not None and real_number(count, "count") <= 0:
            raise InputError(f"count is the number of samples, so it must be positive, not {count}.")
        self._fill(vector, _symmetric(matrix), None if count is None else float(count), given)
        _require_possible(self)

    @classmethod
    def from_samples(cls, data: Any, **options: Any) -> Moments:
        """The moments of samples. ``data`` and the options, such as ``weights``, are as in ``as_samples``."""
        samples = as_samples(data, **options)
        if samples.levels is not None:
            raise InputError("Moments describe ±1 spins. Give Potts data to fit as samples.")
        means, products = raw_moments(samples, samples.shape[1], lambda rows: rows)
        np.fill_diagonal(products, 1.0)
        products -= np.outer(means, means)
        return cls._trusted(np.clip(means, -1, 1), products, samples.count, samples.given_names)

    @classmethod
    def from_binary(
        cls, rates: Any, pair_rates: Any, count: float | None = None, names: Iterable[Any] | None = None
    ) -> Moments:
        """The moments of s = 2x − 1, from P(x_i = 1) and the matrix P(x_i = x_j = 1), less its diagonal."""
        single, pairs, names = _shaped(rates, pair_rates, names, ("pair_rates", "rates"))
        pairs = pairs + np.diag(single - pairs.diagonal())
        return cls(2 * single - 1, 4 * (pairs - np.outer(single, single)), count, names)

    @property
    def size(self) -> int:
        """The number of spins."""
        return len(self.means)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The spins' names, which default to their indices."""
        return self.given_names or labels.numbered(self.size)

    @property
    def second_moments(self) -> Array:
        """The matrix ⟨s_i s_j⟩."""
        return self.covariance + np.outer(self.means, self.means)

    def with_pseudocount(self, pseudocount: float) -> Moments:
        """The moments after adding ``pseudocount`` to each cell of every pair's 2×2 table of counts."""
        if self.count is None:
            raise InputError("A pseudocount needs the number of samples: Moments(means, covariance, count).")
        total = self.count + 4 * pseudocount
        kept = self.count / total
        products = kept * self.second_moments + (1 - kept) * np.eye(self.size)
        means = kept * self.means
        return self._trusted(means, products - np.outer(means, means), total, self.given_names)

    def with_count(self, count: float) -> Moments:
        """The same moments, as those of ``count`` samples."""
        return Moments(self.means, self.covariance, count, self.given_names)

    def select(self, indices: Any) -> Moments:
        """The moments of some of the spins, given by index or by name, or marked true in a mask."""
        indices = np.asarray(labels.vector(indices, self.names, "The mask") if _is_mask(indices) else indices)
        if indices.dtype == bool:
            indices = np.flatnonzero(indices)
        elif indices.dtype.kind in "UO":
            indices = np.array(labels.places(indices.tolist(), self.names, "The selection", whole=False))
        names = tuple(self.names[index] for index in indices)
        return self._trusted(
            self.means[indices], self.covariance[np.ix_(indices, indices)], self.count, names
        )

    @classmethod
    def _trusted(
        cls, means: Array, covariance: Array, count: float | None, names: tuple[str, ...] | None
    ) -> Moments:
        moments = object.__new__(cls)
        moments._fill(means, covariance, count, names)
        return moments

    def _fill(self, means: Array, covariance: Array, count: float | None, names: Any) -> None:
        means.flags.writeable = covariance.flags.writeable = False
        vars(self).update(means=means, covariance=covariance, count=count, given_names=names)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Moments are immutable: build new ones to change {name}.")

    def __repr__(self) -> str:
        samples = "" if self.count is None else f", {self.count:,.10g} samples"
        return f"Moments({self.size} spins{samples})"


def raw_moments(samples: Samples, width: int, statistics: Any) -> tuple[Array, Array]:
    """⟨T⟩ and ⟨T Tᵀ⟩, where ``statistics`` turns rows of values into ``width`` columns of 0 or ±1."""
    if width > MAX_SIZE:
        raise TooLargeError(
            f"The covariance of {width:,} variables would take {8e-9 * width**2:,.0f} GB; the limit is "
            f"{MAX_SIZE:,}. If the variables are the rows of the data, pass transpose=True (--transpose)."
        )
    require_memory(16 * width**2, f"The covariance of {width:,} variables", "Take fewer variables.")
    sums, products = np.zeros(width), np.zeros((width, width))
    for rows in _blocks(len(samples), width):
        block = statistics(samples.values[rows]).astype(np.float32)
        root = np.ones(len(block), np.float32) if samples.weights is None else np.sqrt(samples.weights[rows])
        if samples.weights is not None:
            block = block * root[:, None]
        sums += root @ block
        products += block.T @ block
    products /= samples.count
    return sums / samples.count, products


def _is_mask(chosen: Any) -> bool:
    return np.asarray(chosen).dtype == bool


def _blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(min(width, 4096), BLOCK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def _shaped(
    means: Any, second: Any, names: Iterable[Any] | None, what: tuple[str, str]
) -> tuple[Array, Array, labels.Names | None]:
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
