"""The diagrams of each order, generated.

With free sums, A_k runs over the connected diagrams with k edges that do not fall apart when one leg is
cut, unless that leg's vertex has no other. For pairs these are the bridgeless multigraphs.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, combinations_with_replacement, pairwise

from infogeo.cache.store import cached
from infogeo.progress import track
from infogeo.symbolic.diagrams import Diagram, branches, inseparable, reach, symmetries, vertex_count
from infogeo.symbolic.labelling import Edge, Skeleton, canonical_labelling

Sizes = tuple[int, ...]


@cache
def free_diagrams(order: int, sizes: Sizes = (2,)) -> tuple[Diagram, ...]:
    """The diagrams of A_order with free sums, for interactions of the given sizes.

    >>> [len(free_diagrams(order)) for order in range(1, 7)]
    [1, 1, 2, 4, 8, 23]
    """

    def generate() -> list[tuple[int, Skeleton, tuple[int, ...], int]]:
        found = _multigraphs(order) if sizes == (2,) and order > 1 else _hypergraphs(order, sizes)
        rows = [(d.size, d.skeleton, d.multiplicities, d.symmetry) for d in found]
        return sorted(rows, key=lambda row: (row[0], len(row[1])))

    return tuple(Diagram(*row) for row in cached((__name__,), (order, sizes), generate))


def _multigraphs(order: int) -> Iterator[Diagram]:
    """Each skeleton with each inequivalent way to spread the remaining edges over it."""
    skeletons = [(skeleton, cost) for cost in range(2, order + 1) for skeleton in _skeletons(cost)]
    for skeleton, cost in track(skeletons, f"Order {order}: multiple edges"):
        least = [2 if place in _bridges(skeleton) else 1 for place in range(len(skeleton))]
        group, size = symmetries(skeleton), vertex_count(skeleton)
        for extra in combinations_with_replacement(range(len(skeleton)), order - cost):
            counts = least.copy()
            for place in extra:
                counts[place] += 1
            multiplicities, fixed = tuple(counts), 0
            for move in group.edge_moves:
                image = move(multiplicities)
                if image > multiplicities:
                    break
                if image == multiplicities:
                    fixed += 1
            else:
                yield Diagram(size, skeleton, multiplicities, fixed * group.idle)


@cache
def _skeletons(cost: int) -> list[Skeleton]:
    """The connected simple graphs that become bridgeless with ``cost`` edges, each bridge being doubled."""
    if cost == 0:
        return [()]
    parents = [(parent, cost - smaller) for smaller in range(cost) for parent in _skeletons(smaller)]
    found = {
        canonical_labelling(size, edges).skeleton
        for parent, added in track(parents, f"Order {cost}: skeletons")
        for size, edges in _extensions(parent, added)
    }
    return sorted(found)


def _extensions(parent: Skeleton, cost: int) -> Iterator[tuple[int, Skeleton]]:
    """Add a leaf, or else an ear that leaves no leaf and closes no bridge. Every graph arises so."""
    size = max(vertex_count(parent), 1)
    moves = symmetries(parent).vertex_moves if parent else [(0,)]
    orbits = sorted({min(move[vertex] for move in moves) for vertex in range(size)})
    if cost == 2:
        yield from ((size + 1, (*parent, (vertex, size))) for vertex in orbits)
    leaves = [v for v, groups in enumerate(branches(parent)) if sum(map(len, groups)) == 1]
    if len(leaves) > 1:
        return
    ends = [(vertex, vertex) for vertex in leaves or orbits] if cost > 2 else []
    if not leaves:
        masks = [1 << a | 1 << b for place, (a, b) in enumerate(parent) if place not in _bridges(parent)]
        pieces = [reach(1 << vertex, masks) for vertex in range(size)]
        ends += [
            (a, b)
            for a, b in combinations(range(size), 2)
            if pieces[a] == pieces[b]
            and (cost > 1 or (a, b) not in parent)
            and all([a, b] <= sorted([move[a], move[b]]) for move in moves)
        ]
    for a, b in ends:
        path = [a, *range(size, size + cost - 1)]
        ear = [*pairwise(path), (min(b, path[-1]), max(b, path[-1]))]
        yield size + cost - 1, (*parent, *ear)


def _bridges(skeleton: Skeleton) -> set[int]:
    return {group[0] for groups in branches(skeleton) for group in groups if len(group) == 1}


def _hypergraphs(order: int, sizes: Sizes) -> Iterator[Diagram]:
    return (d for d in _connected(order, sizes) if all(legs[0] > 1 or len(legs) == 1 for legs in d.legs))


@cache
def _connected(order: int, sizes: Sizes) -> list[Diagram]:
    """All connected hypergraphs with ``order`` edges."""
    if order == 1:
        return [Diagram.of([range(size)]) for size in sizes]
    found = set()
    for parent in track(_connected(order - 1, sizes), f"Order {order}: diagrams"):
        edges = parent.edges
        for old in _subsets(inseparable(parent.skeleton), max(sizes)):
            for size in sizes:
                if 0 < len(old) <= size:
                    new = range(parent.size, parent.size + size - len(old))
                    found.add(Diagram.of([*edges, (*old, *new)]))
    return sorted(found)


def _subsets(groups: list[list[int]], most: int) -> list[Edge]:
    """The sets of at most ``most`` vertices, up to swaps within a group."""
    subsets: list[Edge] = [()]
    for group in groups:
        subsets = [
            (*subset, *group[:count])
            for subset in subsets
            for count in range(min(len(group), most - len(subset)) + 1)
        ]
    return subsets
