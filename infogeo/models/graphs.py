"""Models from networkx graphs, without importing networkx."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from infogeo.errors import InputError


def from_graph(
    graph: Any, fields: Any, names: Iterable[Any] | None, no_field: float | None
) -> tuple[dict[tuple[int, int], Any], Any, Iterable[Any] | None]:
    """A graph's couplings, fields and names.

    Nodes 0 … N−1 keep their numbers. Any others are taken in the graph's order, and become the names.
    """
    if graph.is_multigraph():
        raise InputError("A multigraph has no single coupling for each pair. Merge its parallel edges.")
    numbered = set(graph) == set(range(len(graph)))
    nodes = sorted(graph) if numbered else list(graph)
    index = {node: place for place, node in enumerate(nodes)}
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
    return pairs, fields, nodes if names is None and not numbered else names
