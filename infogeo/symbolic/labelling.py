"""Canonical labels and automorphisms of a hypergraph, by colour refinement with branching."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

Edge = tuple[int, ...]
Skeleton = tuple[Edge, ...]
Permutation = tuple[int, ...]


class Labelling(NamedTuple):
    """The canonical edges, and every way to reach them up to swaps of twins.

    ``labels[k][v]`` is the new label of vertex v. Two vertices are twins when swapping them alone is
    an automorphism; ``twins`` holds their classes.
    """

    skeleton: Skeleton
    labels: list[list[int]]
    twins: list[list[int]]


def canonical_labelling(size: int, edges: Sequence[Edge]) -> Labelling:
    """Label the vertices 0 … size−1 of distinct, sorted edges so that isomorphic inputs agree."""
    pairs: list[Edge] = [edge for edge in edges if len(edge) == 2]
    others = [edge for edge in edges if len(edge) != 2]
    colours = _refine([0] * size, pairs, others)
    twins = _twins(colours, edges) if len(set(colours)) < size else []
    best: Skeleton | None = None
    labels: list[list[int]] = []
    for leaf in _leaves(colours, pairs, others, {v: group[0] for group in twins for v in group}):
        image = [(leaf[a], leaf[b]) if leaf[a] < leaf[b] else (leaf[b], leaf[a]) for a, b in pairs]
        certificate = tuple(sorted(image + [relabelled(edge, leaf) for edge in others]))
        if best is None or certificate < best:
            best, labels = certificate, [leaf]
        elif certificate == best:
            labels.append(leaf)
    return Labelling(best or (), labels, twins)


def relabelled(edge: Edge, labels: Sequence[int]) -> Edge:
    return tuple(sorted([labels[vertex] for vertex in edge]))


def automorphisms(labelling: Labelling, twins: Sequence[Sequence[int]]) -> Iterator[Permutation]:
    """The automorphisms of the labelled input, permuting only the given classes of twins."""
    first = labelling.labels[0]
    vertex_at = sorted(range(len(first)), key=first.__getitem__)
    members = [vertex for group in twins for vertex in group]
    for labels in labelling.labels:
        base = [vertex_at[label] for label in labels]
        for orders in product(*map(permutations, twins)):
            image = base.copy()
            for vertex, twin in zip(members, (v for order in orders for v in order), strict=True):
                image[vertex] = base[twin]
            yield tuple(image)


def _refine(colours: list[int], pairs: list[Edge], others: list[Edge]) -> list[int]:
    """Split colours by their neighbours' colours until stable. A colour is its class's first rank."""
    size, count = len(colours), len(set(colours))
    while count < size:
        marks = [1 << 4 * colour for colour in colours]
        totals = [colour << 8 * size + 24 for colour in colours]
        for a, b in pairs:
            totals[a] += marks[b]
            totals[b] += marks[a]
        for edge in others:
            mark = (sum([marks[vertex] for vertex in edge]) + 3) ** 2
            for vertex in edge:
                totals[vertex] += mark
        colours = list(map(sorted(totals).index, totals))
        previous, count = count, len(set(colours))
        if count == previous:
            break
    return colours


def _twins(colours: list[int], edges: Sequence[Edge]) -> list[list[int]]:
    masks = {sum([1 << vertex for vertex in edge]) for edge in edges}
    classes: list[list[int]] = []
    for vertex, colour in enumerate(colours):
        for group in classes:
            if colours[group[0]] == colour:
                both = 1 << vertex | 1 << group[0]
                if all(mask ^ both in masks for mask in masks if 0 < mask & both < both):
                    group.append(vertex)
                    break
        else:
            classes.append([vertex])
    return [group for group in classes if len(group) > 1]


def _leaves(
    colours: list[int], pairs: list[Edge], others: list[Edge], twin_of: dict[int, int]
) -> Iterator[list[int]]:
    """The discrete colourings below this one, trying one vertex from each class of twins."""
    missing = set(range(len(colours))).difference(colours)
    if not missing:
        yield colours
        return
    shared = min(missing) - 1
    cell = [vertex for vertex, colour in enumerate(colours) if colour == shared]
    choices = {twin_of.get(vertex, vertex): vertex for vertex in cell}
    for chosen in choices.values():
        split = colours.copy()
        for rank, vertex in enumerate(cell):
            # Ordering a cell of twins tells nothing about any other vertex.
            if len(choices) == 1:
                split[vertex] += rank
            elif vertex != chosen:
                split[vertex] += 1
        refined = split if len(choices) == 1 else _refine(split, pairs, others)
        yield from _leaves(refined, pairs, others, twin_of)
