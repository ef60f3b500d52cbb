"""The pairs that a fit may couple."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infogeo.errors import InputError
from infogeo.models import labels
from infogeo.models.base import Model
from infogeo.models.indexing import adjacency, by_edge, pair_indices
from infogeo.models.ising import Edges
from infogeo.models.validation import Array, Indices, scopes

BLOCK = 2**14  # Temporaries of this length stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs ``first < second`` of ``size`` variables: those ``listed`` as two rows, or else all.

    ``places`` says where each stood in the user's list.
    """

    size: int
    listed: Indices | None = None
    places: Indices | None = None

    @classmethod
    def of(cls, edges: Any, names: Sequence[str]) -> Pairs:
        """From pairs of indices or names, an adjacency matrix or data frame, a networkx graph or a model."""
        if edges is None:
            return cls(len(names))
        ends = np.array(_indices(edges, names), np.intp)
        distinct, places = np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0, return_index=True)
        return cls(len(names), np.ascontiguousarray(distinct.T), places)

    @cached_property
    def ends(self) -> tuple[Indices, Indices]:
        """``first`` and ``second``, in lexicographic order."""
        first, second = np.triu_indices(self.size, 1) if self.listed is None else self.listed
        return first, second

    @property
    def complete(self) -> bool:
        """Whether every pair is there."""
        return self.listed is None or len(self) == self.size * (self.size - 1) // 2

    def __len__(self) -> int:
        return self.size * (self.size - 1) // 2 if self.listed is None else self.listed.shape[1]

    def blocks(self) -> Iterator[tuple[slice, Indices, Indices]]:
        """The pairs a few thousand at a time, each lot with its place among them all."""
        first, second = self.ends
        for start in range(0, len(self), BLOCK):
            part = slice(start, start + BLOCK)
            yield part, first[part], second[part]

    def where(self, flags: Any) -> tuple[tuple[int, int], ...]:
        """The flagged pairs."""
        first, second = self.ends
        return tuple(zip(first[flags].tolist(), second[flags].tolist(), strict=True))

    def matrix(self, values: Any) -> Array:
        """The symmetric matrix with one value for each pair, and zero elsewhere."""
        first, second = self.ends
        matrix = np.zeros((self.size, self.size))
        matrix[first, second] = matrix[second, first] = values
        return matrix

    def among(self, kept: Indices) -> Pairs:
        """The pairs within an increasing selection of the variables, renumbered."""
        if self.listed is None:
            return Pairs(len(kept))
        return Pairs(len(kept), np.searchsorted(kept, self.listed[:, np.isin(self.listed, kept).all(axis=0)]))


def _matched(nodes: Iterable[Any], names: Sequence[str]) -> Sequence[str]:
    """The names to which a graph's nodes are matched: the data's, or their own if the data has none."""
    nodes = list(nodes)
    if tuple(names) == labels.numbered(len(nodes)) and not set(names).issuperset(map(str, nodes)):
        return tuple(map(str, nodes))
    return names


def _among(scoped: Iterable[Iterable[Any]], nodes: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """The edges of a graph with labelled nodes, as indices."""
    found = labels.places(nodes, _matched(nodes, names), "edges", whole=False)
    place = dict(zip(nodes, found, strict=True))
    return scopes((tuple(place[node] for node in edge) for edge in scoped), None, None, pairs_only=True)


def _indices(edges: Any, names: Sequence[str]) -> list[Any]:
    size = len(names)
    if isinstance(edges, Model):
        nodes = edges.given_names or range(edges.size)
        scoped = ([nodes[site] for site in scope] for scope, _ in edges.factors() if len(scope) > 1)
        return _among(scoped, nodes, names)
    if isinstance(edges, Edges):
        return scopes(zip(edges.first, edges.second, strict=True), None, size, pairs_only=True)
    if hasattr(edges, "is_multigraph"):
        return _among(edges.edges(), list(edges), names)
    if (own := labels.matrix_labels(edges)) is not None:
        # Two columns that are no variables hold the ends of the edges.
        if len(own) == len(edges) and (len(own) != 2 or set(map(str, own)).issubset(_matched(own, names))):
            order = labels.arranged(own, None)[1] or range(len(own))
            pairs = adjacency(edges, list(map(str, order)), "edges")
            return _among(((order[i], order[j]) for i, j in pairs), order, names)
        edges = np.asarray(edges, dtype=object).tolist()
    elif getattr(edges, "shape", None) == (size, size) or _is_nested_matrix(edges, size):
        return adjacency(edges, names, "edges")
    try:
        return pair_indices([(i, j) for i, j in _present(by_edge(edges, "edges"))], names, size, "edges")
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            f"edges must be pairs such as [(0, 1), (1, 2)] or a data frame of two columns, a {size}×{size} "
            "adjacency matrix, a networkx graph or a model."
        ) from None


def _present(edges: Any) -> Any:
    """The pairs of a mapping whose values are not zero or false."""
    if not isinstance(edges, Mapping):
        return edges
    return [pair for pair, value in edges.items() if not (np.isscalar(value) and value == 0)]


def _is_nested_matrix(edges: Any, size: int) -> bool:
    return (
        isinstance(edges, list) and len(edges) == size > 2 and all(np.shape(row) == (size,) for row in edges)
    )
