"""A model's Plefka free energy as a function of the local fields x, which give the means m(x).

F = −Σ H(m_i) − h·m − Σ w_k A_k(m). The weights w scale the couplings, or resum the series.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.codegen.sparse import Entries
from infogeo.errors import DomainError
from infogeo.models.base import Model, SpinModel
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array
from infogeo.series.binding import coupling_tensors
from infogeo.series.compiled import (
    Family,
    PottsSeries,
    Series,
    SiteSeries,
    SpinSeries,
    compiled_vertices,
    padded_tables,
)

EDGE = 1e-12  # How far inside the boundary a starting point is moved.


class Point(NamedTuple):
    """The free energy at some local fields. ``gradient`` is by the means, and is x − h − ∇A."""

    fields: Array
    means: Array
    variances: Array
    uncoupled_energy: float
    energy: float
    gradient: Array
    terms: Array
    slopes: Array


class Landscape(ABC):
    """``kept`` picks the model's own means out of the landscape's, which may be padded.

    ``is_simple`` marks spins with pair couplings, whose diagrams are the fewest, and ``is_dense`` those
    among them with a full matrix. ``recipe`` builds the landscape again from the subclass's ``arguments``.
    """

    kept: Any = slice(None)
    sizes: tuple[int, ...] = (2,)
    is_simple = is_dense = False

    def __init__(self, fields: Array, model: Model, *arguments: Any) -> None:
        subclass: Callable[..., Landscape] = type(self)
        self.fields, self.model, self.recipe = fields, model, partial(subclass, model, *arguments)
        self._series: dict[int, Series] = {}

    def series(self, order: int) -> Series:
        """The compiled A_1 … A_order."""
        if order not in self._series:
            self._series[order] = self._compile(order)
        return self._series[order]

    def at(self, fields: Array, weights: Array, origin: Array | None = None, reach: float = np.inf) -> Point:
        """The point at these fields. Its energy is infinite if a mean is beyond ``reach`` of ``origin``."""
        means, variances, entropies = self.lone(fields)
        if origin is not None and np.abs(means - origin).max() > reach:
            return Point(fields, means, variances, np.inf, np.inf, fields, weights, weights)
        terms, slopes = self.series(len(weights)).with_gradients(means)
        uncoupled = -entropies.sum() - self.fields.dot(means)
        return self._weighted(fields, means, variances, uncoupled, terms, slopes, weights)

    def reweighted(self, point: Point, weights: Array) -> Point:
        """The same point under other weights."""
        return self._weighted(*point[:3], point.uncoupled_energy, point.terms, point.slopes, weights)

    def _weighted(
        self,
        fields: Array,
        means: Array,
        variances: Array,
        uncoupled: float,
        terms: Array,
        slopes: Array,
        weights: Array,
    ) -> Point:
        gradient = self.tangent(means, fields - self.fields - weights.dot(slopes))
        return Point(
            fields, means, variances, uncoupled, uncoupled - weights.dot(terms), gradient, terms, slopes
        )

    def residual(self, point: Point) -> float:
        """How far one undamped step of the mean-field equations would move a mean."""
        return float(np.abs(self.lone(point.fields - point.gradient)[0] - point.means).max(initial=0))

    def ordered(self) -> Array:
        """For a simple landscape, a state that satisfies the strongest couplings."""
        return np.zeros(len(self.fields))

    def tangent(self, means: Array, fields: Array) -> Array:
        """The part of a change of fields that moves the means."""
        return fields

    @abstractmethod
    def lone(self, fields: Array) -> tuple[Array, Array, Array]:
        """The means, the scale of the metric and each mean's share of the entropy, for uncoupled sites."""

    @abstractmethod
    def fields_of(self, means: Array) -> Array:
        """The local fields that give the model's means these values."""

    @abstractmethod
    def metric(self, point: Point, vectors: Array) -> Array:
        """Rows times the Fisher metric G of the uncoupled sites: from changes of fields to those of means."""

    @abstractmethod
    def root(self, point: Point, vectors: Array) -> Array:
        """Rows times a square root R of the metric, with G = R Rᵀ."""

    @abstractmethod
    def _compile(self, order: int) -> Series: ...


class Spins(Landscape):
    """±1 spins with interactions of any size."""

    model: SpinModel

    def __init__(self, model: SpinModel, *arguments: Any) -> None:
        super().__init__(model.fields, model, *arguments)
        many = isinstance(getattr(model, "couplings", None), dict)
        self.sizes = tuple(sorted({len(scope) for scope, _ in model.interactions()} or {2})) if many else (2,)
        self.tensors = coupling_tensors(model, self.sizes, model.size)
        self.is_simple = self.sizes == (2,)
        self.is_dense = self.is_simple and not isinstance(self.tensors[2], Entries)
        self._lone = kernel("infogeo.symbolic.plefka.vertices.spin_formula")

    def lone(self, fields: Array) -> tuple[Array, Array, Array]:
        return self._lone(fields)

    def fields_of(self, means: Array) -> Array:
        return kernel("infogeo.symbolic.inverse.closed_forms.free_field_formula")(
            np.clip(means, EDGE - 1, 1 - EDGE)
        )

    def ordered(self) -> Array:
        from infogeo.graphs.graph import Graph

        edges = (
            self.model if isinstance(self.model, Ising) else Ising(dict(self.model.interactions()))
        ).edges
        return Graph.of(self.model.size, edges.first, edges.second).aligned_spins(edges.weights, self.fields)

    def metric(self, point: Point, vectors: Array) -> Array:
        return vectors * point.variances

    def root(self, point: Point, vectors: Array) -> Array:
        return vectors * np.sqrt(point.variances)

    def _compile(self, order: int) -> Series:
        family, vertices = Family(order, self.sizes), compiled_vertices("ising")
        if self.is_simple and order > 2 and isinstance(self.tensors[2], Entries):
            return SpinSeries(family, self.tensors[2], vertices)
        return SiteSeries(family, self.tensors, vertices)


class Categories(Landscape):
    """Potts sites, padded to one number of states. The padding, like a forbidden state, has p = 0."""

    def __init__(self, model: Potts) -> None:
        self.shape = (model.size, int(model.states.max(initial=1)))
        self.kept = (np.arange(self.shape[1]) < model.states[:, None]).ravel()
        fields = np.full(self.kept.shape, -np.inf)
        fields[self.kept] = np.concatenate([np.zeros(0), *model.fields])
        self.ends, tables = padded_tables(model.couplings, self.shape[1])
        self.allowed = _allowed(
            model, np.isfinite(fields).reshape(self.shape), self.ends, np.isfinite(tables)
        )
        self.tables = np.where(np.isfinite(tables), tables, 0)
        super().__init__(np.where(self.allowed.ravel(), fields, 0), model)

    def lone(self, fields: Array) -> tuple[Array, Array, Array]:
        from scipy.special import entr, softmax

        chances = softmax(np.where(self.allowed, fields.reshape(self.shape), -np.inf), axis=1).ravel()
        return chances, chances, entr(chances)

    def fields_of(self, means: Array) -> Array:
        fields = np.zeros(self.kept.shape)
        fields[self.kept] = np.log(np.maximum(means, EDGE))
        return fields

    def tangent(self, means: Array, fields: Array) -> Array:
        rows = fields.reshape(*fields.shape[:-1], *self.shape)
        centred = rows - (rows * means.reshape(self.shape)).sum(axis=-1, keepdims=True)
        return (centred * self.allowed).reshape(fields.shape)

    def metric(self, point: Point, vectors: Array) -> Array:
        return self.tangent(point.means, vectors) * point.means

    def root(self, point: Point, vectors: Array) -> Array:
        return self.tangent(point.means, vectors) * np.sqrt(point.means)

    def _compile(self, order: int) -> Series:
        return PottsSeries(Family(order, potts=True), self.shape[0], self.ends, self.tables)


def landscape_of(model: Model) -> Landscape:
    """The landscape of any model."""
    return Categories(model) if isinstance(model, Potts) else Spins(model)  # type: ignore[arg-type]


def _allowed(model: Potts, allowed: Any, ends: Any, finite: Any) -> Any:
    """Drop the states that no state of some neighbour permits. No forbidden pair may be left after that."""
    while True:
        possible = allowed[ends[:, 0], :, None] & allowed[ends[:, 1], None, :]
        supported = allowed.copy()
        for side in (0, 1):
            np.logical_and.at(supported, ends[:, side], (possible & finite).any(axis=2 - side))
        if (supported == allowed).all():
            break
        allowed = supported
    if not allowed.any(axis=1).all():
        raise DomainError(
            f"No state of site {model.names[allowed.any(axis=1).argmin()]} is allowed, so Z is 0."
        )
    for edge, a, b in np.argwhere(possible & ~finite)[:1]:
        i, j = (model.names[site] for site in ends[edge])
        raise DomainError(
            f"Sites {i} and {j} forbid the pair of states ({a}, {b}), which is an infinite coupling, and the "
            "Plefka expansion is a series in the couplings. Use Bethe(), TRW() or Exact()."
        )
    return allowed
