"""A model's couplings and fields, from labels to indices. Neither networkx nor SciPy is imported."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.models import labels
from infogeo.models.base import GivenNames
from infogeo.models.labels import Names
from infogeo.models.validation import checked_names, name_list

if TYPE_CHECKING:
    import networkx
    from scipy.sparse import sparray

Indexed = tuple[object, object, Names | None]  # Couplings, fields and names.


def is_networkx(graph: object) -> TypeGuard[networkx.Graph]:
    return hasattr(graph, "is_multigraph")


def is_sparse(matrix: object) -> TypeGuard[sparray]:
    """Whether it is one of SciPy's sparse matrices."""
    return hasattr(matrix, "tocsr")


def indexed(couplings: object, fields: object, names: GivenNames, no_field: object) -> Indexed:
    """A model's couplings, fields and names, with every label turned into a place.

    A networkx graph, a Series with tuples as labels, or a mapping of mappings becomes a dictionary.
    """
    if is_networkx(couplings):
        return _from_graph(couplings, fields, names, no_field)
    couplings = _by_tuple(couplings)
    if not isinstance(couplings, Mapping):
        return labels.matrix_and_vector(couplings, fields, names, ("couplings", "fields"), absent=no_field)
    names = None if names is None else name_list(names)
    variables = _variables(couplings, fields, names)
    if variables is None:
        given = checked_names(names)
        return couplings, labels.vector(fields, given or (), "fields", absent=no_field), given
    return _in_order(couplings, fields, variables, names, no_field)


def _by_tuple(couplings: object) -> object:
    if is_sparse(couplings):
        return couplings.tocsr()  # One of SciPy's formats is a dictionary too.
    couplings = labels.keyed(couplings, "couplings")
    if not isinstance(couplings, Mapping) or isinstance(next(iter(couplings), ()), tuple):
        return couplings
    if all(isinstance(key, frozenset) for key in couplings):
        return {tuple(sorted(key, key=str)): weight for key, weight in couplings.items()}
    if all(isinstance(row, Mapping) for row in couplings.values()):
        diagonal = {(first, first): 0.0 for first, row in couplings.items() if not row}
        return diagonal | {(i, j): weight for i, row in couplings.items() for j, weight in row.items()}
    return couplings


def _variables(
    couplings: Mapping[object, object], fields: object, names: list[object] | None
) -> Sequence[object] | None:
    """The labels of all the variables, or ``None`` if the keys are indices and ``names`` as they stand."""
    own = labels.labels_of(fields)
    if own is None and names is not None and all(isinstance(name, str) for name in names):
        return None
    coupled = _coupled(couplings)
    if own is not None and (names is None or (len(own) == len(names) and set(own).issuperset(coupled))):
        return _with_fields(coupled, own)
    if names is not None:
        are_keys = set(names).issuperset(coupled) and not all(isinstance(name, str) for name in names)
        return names if are_keys else None
    # A list of fields would leave open which entry belongs to which label.
    if labels.are_whole(coupled) or np.iterable(fields):
        return None
    return coupled


def _coupled(couplings: Mapping[object, object]) -> list[Hashable]:
    return list(dict.fromkeys(chain.from_iterable(key for key in couplings if isinstance(key, tuple))))


def _with_fields(coupled: list[Any], own: list[Any]) -> Sequence[Hashable]:
    """The variables that are coupled, or have a field. Numbers are sorted."""
    if labels.are_whole(coupled + own):
        return sorted({*coupled, *own})
    with_field, with_coupling = set(map(str, own)), set(map(str, coupled))
    if with_field >= with_coupling or labels.are_indices(coupled, len(own)):
        return own
    if with_field <= with_coupling:
        return coupled
    raise InputError(
        f"fields has {listed(map(repr, sorted(with_field - with_coupling)))}, which no coupling has, and "
        f"lacks {listed(map(repr, sorted(with_coupling - with_field)))}. Spell the labels alike, or give "
        "every variable a field."
    )


def _in_order(
    couplings: Mapping[object, object],
    fields: object,
    nodes: Sequence[Hashable],
    names: GivenNames,
    no_field: object,
) -> Indexed:
    order, given = labels.arranged(nodes, names)
    coupled = _coupled(couplings)
    place = dict(zip(coupled, labels.places(coupled, order, "couplings", whole=False), strict=True))
    placed = couplings
    if not labels.are_indices(coupled, len(order)) or any(label != index for label, index in place.items()):
        placed = {
            tuple(map(place.__getitem__, key)) if isinstance(key, tuple) else key: value
            for key, value in couplings.items()
        }
    if fields is None or isinstance(fields, int | float | np.number):
        return placed, [no_field if fields is None else fields] * len(order), given
    known = labels.known_as(fields, order, given)
    return placed, labels.vector(fields, known, "fields", absent=no_field), given


def _from_graph(graph: networkx.Graph, fields: object, names: GivenNames, no_field: object) -> Indexed:
    """Nodes 0 … N−1 keep their numbers. Any others are taken in the graph's order, and become the names."""
    if graph.is_multigraph():
        raise InputError("A multigraph has no single coupling for each pair. Merge its parallel edges.")
    pairs: dict[object, object] = {}
    for first, second, weight in graph.edges(data="weight"):
        if weight is None:
            raise InputError(
                f"The edge {(first, second)} has no 'weight'. Give every edge its coupling, for example "
                "with networkx.set_edge_attributes(graph, 1.0, 'weight')."
            )
        pairs[first, second] = weight
    if fields is None:
        fields = {node: field for node, field in graph.nodes(data="field") if field is not None} or None
    return _in_order(pairs, fields, list(graph), names, no_field)
