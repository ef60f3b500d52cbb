"""Graphs as users give them. networkx graphs are read without importing networkx."""

from collections.abc import Iterable
from itertools import combinations
from math import comb
from numbers import Integral, Real
from typing import Any

from infogeo.errors import InputError, TooLargeError
from infogeo.models.base import Model
from infogeo.models.validation import scopes

MAX_LISTED_EDGES = 10**5


def from_graph(
    graph: Any, fields: Any, names: Iterable[Any] | None, no_field: float | None
) -> tuple[dict[tuple[int, int], Any], Any, Iterable[Any] | None]:
    """A graph's couplings, fields and names.

    Nodes 0 … N−1 keep their numbers. Any others are taken in the graph's order, and become the names.
    """
    if graph.is_multigraph():
        raise InputError("A multigraph has no single coupling for each pair. Merge its parallel edges.")
    index = _numbering(graph)
    nodes = list(index)
    pairs = {}
    for first, second, weight in graph.edges(data="weight"):
        if weight is None:
            raise InputError(
                f"The edge {(first, second)} has no 'weight'. Give every edge its coupling, for example "
                "with networkx.set_edge_attributes(graph, 1.0, 'weight')."
            )
        pairs[index[first], index[second]] = weight
    if fields is None:
        fields = [graph.nodes[node].get("field", no_field) for node in nodes]
        if nodes and all(field is None for field in fields):
            fields = None
    elif isinstance(fields, Real):
        fields = [fields] * len(nodes)
    return pairs, fields, nodes if names is None and nodes != list(index.values()) else names


def edge_list(graph: Any, sizes: tuple[int, ...]) -> tuple[int, list[tuple[int, ...]]]:
    """The number of sites and the sorted edges of a list of edges, a matrix, a model or a networkx graph.

    A number stands for that many sites with every interaction of the given sizes.
    """
    size = None
    if isinstance(graph, Integral):
        size = max(int(graph), 0)
        if sum(comb(size, bodies) for bodies in sizes) > MAX_LISTED_EDGES:
            raise TooLargeError(f"{size:,} sites that all interact have over {MAX_LISTED_EDGES:,} edges.")
        graph = [edge for bodies in sizes for edge in combinations(range(size), bodies)]
    elif isinstance(graph, Model):
        size, graph = graph.size, [scope for scope, _ in graph.factors() if len(scope) > 1]
    elif hasattr(graph, "is_multigraph"):
        index = _numbering(graph)
        size, graph = len(index), [(index[a], index[b]) for a, b in graph.edges()]
    elif hasattr(graph, "nonzero") and graph.shape[:1] == graph.shape[1:] and not graph.diagonal().any():
        size, graph = graph.shape[0], zip(*graph.nonzero(), strict=True)
    try:
        listed = [tuple(edge) for edge in graph]
    except TypeError:
        raise InputError(f"A graph is a list of edges such as [(0, 1), (1, 2)], not {graph!r}.") from None
    edges = sorted({tuple(sorted(edge)) for edge in scopes(listed, None, size, pairs_only=False)})
    for edge in edges:
        if len(edge) not in sizes:
            raise InputError(f"The edge {edge} joins {len(edge)} sites. Use bodies={max(len(edge), *sizes)}.")
    return 1 + max((edge[-1] for edge in edges), default=-1) if size is None else size, edges


def _numbering(graph: Any) -> dict[Any, int]:
    nodes = sorted(graph) if set(graph) == set(range(len(graph))) else graph
    return {node: place for place, node in enumerate(nodes)}
