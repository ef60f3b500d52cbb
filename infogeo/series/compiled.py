"""The compiled Plefka series of given couplings: A_1 … A_n and their derivatives by the means."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import permutations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from infogeo.cache.store import cached
from infogeo.codegen.kernels import kernel
from infogeo.codegen.plan import Output, Plan, make_plan
from infogeo.codegen.program import MAX_BYTES, MAX_SECONDS, Program, bind_plan
from infogeo.codegen.sparse import Entries
from infogeo.errors import TooLargeError
from infogeo.memory import require_memory
from infogeo.progress import interruptible, track
from infogeo.symbolic.plefka.limits import require_order
from infogeo.symbolic.plefka.networks import Network, diagram_networks

HUB_DEGREE = 16
TABLE_BYTES = 110  # For each entry of a Potts table: its coordinates both ways, and its copies.
VertexKeys = tuple[tuple[tuple[int, ...], int], ...]
Vertices = Callable[[VertexKeys, Any], Sequence[Any]]


class Family(NamedTuple):
    """Which diagrams a series holds. It does not depend on the kind of site, unless that is Potts."""

    order: int
    sizes: tuple[int, ...] = (2,)
    potts: bool = False
    graphs: str | None = None


@lru_cache(maxsize=64)
def series_plan(family: Family, ranks: tuple[int, ...]) -> Plan:
    """One plan for the derivatives of the given ranks, labelled (order, rank)."""
    require_order(family.order, family.sizes, potts=family.potts, rank=max(ranks))

    def networks() -> Iterator[tuple[Hashable, Network]]:
        from infogeo.symbolic.plefka.catalogue import free_diagrams

        expand = diagram_networks
        if family.potts:
            from infogeo.symbolic.plefka.potts import potts_networks as expand
        for order in range(1, family.order + 1):
            for diagram in track(free_diagrams(order, family.sizes), f"Order {order}: compiling"):
                for rank in ranks if diagram.occurs_in(family.graphs) else ():
                    yield from (((order, rank), network) for network in expand(diagram, rank))

    return cached((__name__,), (family, ranks), lambda: make_plan(networks()))


@lru_cache(maxsize=64)
def vertex_keys(plan: Plan) -> VertexKeys:
    """The legs, and the number of derivatives, of each vertex factor that a plan reads."""
    names: list[Any] = [given.name for given in plan.inputs.values()]
    return tuple(name[1:] for name in names if name[0] == "V")


def compiled_vertices(site: Any) -> Vertices:
    """The vertex factors of a site whose cumulants are polynomials in its mean, for arrays of floats."""

    def vertices(keys: VertexKeys, means: Any) -> list[Any]:
        factors = kernel("infogeo.symbolic.plefka.vertices.vertex_formula", site, keys)(means)
        return [factor if type(factor) is np.ndarray else np.zeros(len(means)) + factor for factor in factors]

    return vertices


class Series(ABC):
    """A series with its couplings bound. ``shape`` is that of the means."""

    def __init__(
        self, family: Family, tensors: Mapping[Hashable, Any], shape: tuple[int, ...], arithmetic: str
    ) -> None:
        self.family, self.tensors, self.shape, self.arithmetic = family, tensors, shape, arithmetic
        self.lengths = (shape[0], prod(shape[1:]))
        self.dtype = float if arithmetic == "float" else object
        self._programs: dict[tuple[int, ...], Program] = {}

    def program(self, *ranks: int, seconds: float = MAX_SECONDS) -> Program:
        """The bound plan for derivatives of these ranks, unless one run would take over ``seconds``."""
        if ranks not in self._programs:
            self._require_room(max(ranks))
            self._programs[ranks] = bind_plan(
                series_plan(self.family, ranks), self.tensors, *self.lengths, self.arithmetic, seconds
            )
        return self._programs[ranks]

    def seconds(self, *ranks: int, limit: float = MAX_SECONDS) -> float:
        """The estimated time for one evaluation of these ranks. Past the limit, it is refused."""
        return self.program(*ranks, seconds=limit).seconds

    def _require_room(self, rank: int) -> None:
        size = 32 * prod(self.shape) ** rank  # The tensor and its working copies.
        if size > MAX_BYTES:
            raise TooLargeError(
                f"The derivatives of rank {rank} on {self.shape[0]:,} sites would take "
                f"{size / 1e9:,.1f} GB; the limit is {MAX_BYTES / 1e9:.0f} GB."
            )
        require_memory(size, f"A tensor of rank {rank} on {self.shape[0]:,} sites")

    def values(self, means: Any) -> Any:
        """A_1 … A_n."""
        values = np.zeros(self.family.order, self.dtype)
        for output, value in self._run(means, 0):
            values[output.label[0] - 1] += value
        return values

    def with_gradients(self, means: Any) -> tuple[Any, Any]:
        """A_1 … A_n, and the gradient of each as a row."""
        values = np.zeros(self.family.order, self.dtype)
        gradients = np.zeros((self.family.order, *self.shape), self.dtype)
        for output, value in self._run(means, 0, 1):
            order, rank = output.label
            (gradients if rank else values)[order - 1] += value.transpose(output.pattern) if rank else value
        return values, gradients.reshape(self.family.order, -1)

    def derivative(self, means: Any, rank: int, weights: Any = None) -> Any:
        """The tensor of rank-th derivatives of Σ weights[k−1]·A_k, by the flattened means."""
        results = self._run(means, rank)
        half = np.zeros(self.shape * rank, self.dtype)
        for output, value in results:
            value = value if weights is None else weights[output.label[0] - 1] * value
            if len(output.pattern) == value.ndim:
                half += value.transpose(output.pattern)
            else:
                np.einsum(half, output.pattern, range(value.ndim))[...] += value
        half = half.reshape((prod(self.shape),) * rank)
        first, *others = (half.transpose(axes) for axes in permutations(range(rank)))
        return sum(others, first)

    def correlations(self, means: Any, rank: int, weights: Any = None) -> Any:
        """The connected two- or three-point correlations that the series predicts, by response.

        Each site feels the field x = h + ∇A(m) and answers as if alone, with its cumulants κ_2 and κ_3.
        """
        size = prod(self.shape)
        response = partial(self._response, means, rank, weights)
        return interruptible("Linear response", response, 1e-10 * size ** (rank + 1))

    def _response(self, means: Any, rank: int, weights: Any) -> Any:
        hessian, metric = self.derivative(means, 2, weights), self.lone_cumulants(means, 2)
        require_memory(48 * len(hessian) ** rank, f"The response of {len(hessian):,} means")
        sites, states = metric.shape[:2]
        dressed = (metric @ hessian.reshape(sites, states, -1)).reshape(hessian.shape)
        field_response = np.linalg.inv(np.eye(len(hessian)) - dressed.T).reshape(sites, states, -1)
        covariance = (metric @ field_response).reshape(hessian.shape)
        if rank == 2:
            return (covariance + covariance.T) / 2
        third, alone = self.derivative(means, 3, weights), self.lone_cumulants(means, 3)
        return np.einsum("abc,ai,bj,ck->ijk", third, *[covariance] * 3, optimize=True) + np.einsum(
            "sabc,sai,sbj,sck->ijk", alone, *[field_response] * 3, optimize=("greedy", third.size * states)
        )

    @abstractmethod
    def lone_cumulants(self, means: Any, rank: int) -> Any:
        """For each site on its own, the cumulant tensor of its statistics."""

    def _run(self, means: Any, *ranks: int) -> list[tuple[Output, Any]]:
        program = self.program(*ranks)
        return program(self._inputs(program.plan, means))

    @abstractmethod
    def _inputs(self, plan: Plan, means: Any) -> Mapping[Hashable, Any]:
        """The plan's varying inputs."""


class SiteSeries(Series):
    """Sites with one mean each. ``couplings`` holds the full symmetric tensor of each interaction size."""

    def __init__(
        self, family: Family, couplings: Mapping[int, Any], vertices: Vertices, arithmetic: str = "float"
    ) -> None:
        sites = next(iter(couplings.values())).shape[0]
        super().__init__(
            family, {("J", size): tensor for size, tensor in couplings.items()}, (sites,), arithmetic
        )
        self.vertices = vertices

    def lone_cumulants(self, means: Any, rank: int) -> Any:
        return self.vertices((((rank,), 0),), means)[0].reshape(-1, *[1] * rank)

    def _inputs(self, plan: Plan, means: Any) -> Mapping[Hashable, Any]:
        keys = vertex_keys(plan)
        return {("V", *key): factor for key, factor in zip(keys, self.vertices(keys, means), strict=True)}


class SpinSeries(SiteSeries):
    """±1 spins on a sparse graph, where each leaf of a hub gets its own copy of the hub.

    Their free energy is additive over the blocks of the graph, so this changes no value. It spares the free
    sums all the paths from one leaf to another, which would cancel anyway.
    """

    def __init__(self, family: Family, couplings: Entries, vertices: Vertices) -> None:
        sites, ends = couplings.shape[0], couplings.coordinates[:, : len(couplings.values) // 2].copy()
        degrees = np.bincount(ends.ravel(), minlength=sites)[ends]
        spokes = (degrees > HUB_DEGREE) & (degrees[::-1] == 1)
        self.originals = np.concatenate([np.arange(sites), ends[spokes]])
        ends[spokes] = np.arange(sites, len(self.originals))
        split = symmetric_entries(len(self.originals), ends.T, couplings.values[: ends.shape[1]])
        super().__init__(family, {2: split}, vertices)
        self.shape = (sites,)

    def _run(self, means: Any, *ranks: int) -> list[tuple[Output, Any]]:
        return [
            (output, self._folded(value)) for output, value in super()._run(means[self.originals], *ranks)
        ]

    def _folded(self, value: Any) -> Any:
        if value.ndim == 0 or len(self.originals) == self.shape[0]:
            return value
        total = np.zeros(self.shape * value.ndim)
        np.add.at(total, np.ix_(*[self.originals] * value.ndim), value)
        return total


class PottsSeries(Series):
    """Potts sites, padded to one number of states. ``tables[e]`` couples the two sites in ``ends[e]``."""

    def __init__(self, family: Family, sites: int, ends: Any, tables: Any, arithmetic: str = "float") -> None:
        require_memory(TABLE_BYTES * tables.size, f"A series over {tables.size:,} table entries")
        self.ends, self.tables = ends, tables
        edge, a, b = np.indices(tables.shape, dtype=np.int32).reshape(3, -1)
        one_way = np.array([ends[edge, 0], ends[edge, 1], a, b], dtype=np.int32)
        self.coordinates = np.hstack([one_way, one_way[[1, 0, 3, 2]]])
        self.shape = (sites, tables.shape[1])
        raw = self._entries(tables)
        super().__init__(family, {"table": raw, "centred": raw}, self.shape, arithmetic)

    def lone_cumulants(self, means: Any, rank: int) -> Any:
        # Through third order a cumulant is a central moment.
        chances = means.reshape(self.shape)
        deviations = np.eye(self.shape[1]) - chances[:, None, :]
        axes = [item for axis in range(rank) for item in (deviations, [0, 1, 2 + axis])]
        return np.einsum(chances, [0, 1], *axes, [0, *range(2, 2 + rank)])

    def _inputs(self, plan: Plan, means: Any) -> Mapping[Hashable, Any]:
        chances = means.reshape(self.shape)
        centred = self.tables - chances[self.ends[:, 0], None, :] @ self.tables
        centred = centred - centred @ chances[self.ends[:, 1], :, None]
        return {"p": chances, "centred": self._entries(centred)}

    def _entries(self, tables: Any) -> Entries:
        sites, states = self.shape
        return Entries(self.coordinates, np.tile(tables.ravel(), 2), (sites, sites, states, states))


def symmetric_entries(sites: int, scopes: Any, weights: Any) -> Entries:
    """The symmetric tensor that holds each weight at every ordering of its row of ``scopes``."""
    orders = list(permutations(range(scopes.shape[1])))
    coordinates = np.hstack([scopes.T[list(order)] for order in orders])
    return Entries(coordinates, np.tile(weights, len(orders)), (sites,) * scopes.shape[1])


def padded_tables(tables: Mapping[tuple[int, int], Any], states: int, dtype: Any = float) -> tuple[Any, Any]:
    """The ends and the tables of a Potts model, as ``PottsSeries`` takes them."""
    require_memory(8 * len(tables) * states**2, f"Padding {len(tables):,} tables to {states} states")
    padded = np.zeros((len(tables), states, states), dtype)
    for place, table in enumerate(tables.values()):
        padded[place, : len(table), : len(table[0])] = table
    return np.array(list(tables), dtype=np.intp).reshape(-1, 2), padded
