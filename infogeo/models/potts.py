"""Pairwise models of variables with any finite alphabets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from infogeo.errors import InputError
from infogeo.models.base import Factor, Model
from infogeo.models.graphs import from_graph
from infogeo.models.validation import Array, Indices, checked_names, real_array, real_number, scopes


class Potts(Model):
    """p(x) ∝ exp(offset + Σ h_i[x_i] + Σ_{i<j} J_ij[x_i, x_j]), with x_i = 0 … q_i − 1.

    Parameters
    ----------
    couplings
        ``{(i, j): table}``, where the table's rows are the states of ``i``. Or a networkx graph with
        a table as each edge's ``weight``, with rows for the end that ``graph.edges`` lists first, and
        optionally a vector as every node's ``field``.
    fields
        One vector of log-weights for each site; sizes may differ. The default is zero.
    offset, names
        As in ``Ising``.

    A log-weight of −inf forbids a state or a pair of states.

    Examples
    --------
    >>> Potts({(0, 1): [[1, 0, 0], [0, 1, 0]]})
    Potts(2 sites of up to 3 states, 1 couplings)
    """

    couplings: dict[tuple[int, int], Array]
    fields: tuple[Array, ...]

    def __init__(
        self, couplings: Any, fields: Any = None, offset: float = 0.0, names: Iterable[Any] | None = None
    ) -> None:
        if hasattr(couplings, "is_multigraph"):
            couplings, fields, names = from_graph(couplings, fields, names, no_field=None)
        if not isinstance(couplings, Mapping):
            raise InputError("couplings must be a dictionary of tables, {(i, j): table}.")
        given = checked_names(names)
        vectors = None if fields is None else _vectors(fields)
        tables = _tables(couplings, given, None if vectors is None else len(vectors))
        if vectors is None:
            vectors = _zero_fields(tables, given)
        for (i, j), table in tables.items():
            if table.shape != (len(vectors[i]), len(vectors[j])):
                raise InputError(
                    f"The table of {(i, j)} has shape {table.shape}, but those sites have "
                    f"{len(vectors[i])} and {len(vectors[j])} states."
                )
        vars(self).update(
            couplings=tables,
            fields=vectors,
            offset=real_number(offset, "offset"),
            given_names=checked_names(given, len(vectors)),
        )

    @property
    def states(self) -> Indices:
        return np.array([len(field) for field in self.fields], dtype=np.int64)

    def factors(self) -> Iterator[Factor]:
        yield from (Factor((index,), field) for index, field in enumerate(self.fields))
        yield from (Factor(pair, table) for pair, table in self.couplings.items())

    def condition(self, values: Mapping[Any, int]) -> Potts:
        """The model of the other sites, given these states. Its Z is the sum over the matching states."""
        fixed = self._fixed(values)
        kept, names = self._others(fixed)
        index = {old: new for new, old in enumerate(kept)}
        tables, offset = {}, self.offset
        fields = [np.zeros(len(self.fields[site])) for site in kept]
        for scope, table in self.factors():
            free = tuple(index[site] for site in scope if site in index)
            rest = table[tuple(fixed.get(site, slice(None)) for site in scope)]
            if not np.isfinite(rest).any():
                raise InputError(
                    f"The given states have probability zero: the weights of "
                    f"{[self.names[site] for site in scope]} forbid them."
                )
            if len(free) == 2:
                tables[free] = rest
            elif free:
                fields[free[0]] += rest
            else:
                offset += float(rest)
        return Potts(tables, fields, offset, names)

    def _values(self, index: int) -> range:
        return range(len(self.fields[index]))

    def __repr__(self) -> str:
        largest = self.states.max(initial=0)
        return f"Potts({self.size} sites of up to {largest} states, {len(self.couplings)} couplings)"


def _vectors(fields: Any) -> tuple[Array, ...]:
    if not isinstance(fields, Iterable):
        raise InputError("fields must hold one vector of log-weights for each site.")
    vectors = tuple(real_array(h, f"fields[{i}]", forbidden_states=True) for i, h in enumerate(fields))
    for index, vector in enumerate(vectors):
        if vector.ndim != 1 or not np.isfinite(vector).any():
            raise InputError(f"fields[{index}] must be a vector that allows at least one state.")
    return vectors


def _tables(
    couplings: Mapping[Any, Any], names: tuple[str, ...] | None, size: int | None
) -> dict[tuple[int, int], Array]:
    tables: dict[tuple[int, int], Array] = {}
    pairs = scopes(couplings, names, size, pairs_only=True)
    for (i, j), values in zip(pairs, couplings.values(), strict=True):
        table = real_array(values, f"couplings[{i}, {j}]", forbidden_states=True)
        if table.ndim != 2 or not np.isfinite(table).any():
            raise InputError(f"couplings[{i}, {j}] must be a table that allows at least one pair of states.")
        pair, table = ((i, j), table) if i < j else ((j, i), table.T)
        if pair in tables and not np.array_equal(tables[pair], table):
            raise InputError(f"The coupling {pair} is given twice, with different tables. Keep one.")
        tables[pair] = table
    return tables


def _zero_fields(tables: Mapping[tuple[int, int], Array], names: tuple[str, ...] | None) -> tuple[Array, ...]:
    states = {site: table.shape[axis] for pair, table in tables.items() for axis, site in enumerate(pair)}
    size = max(1 + max(states, default=-1), len(names or ()))
    if len(states) < size:
        lone = next(site for site in range(size) if site not in states)
        raise InputError(f"Site {lone} is in no table, so its number of states is unknown. Give fields.")
    return _vectors(np.zeros(states[site]) for site in range(size))
