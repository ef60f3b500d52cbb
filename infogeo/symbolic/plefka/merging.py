"""From free sums to sums over distinct sites: let vertices coincide in every possible way."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

from infogeo.cache.store import cached
from infogeo.progress import track
from infogeo.symbolic.diagrams import Diagram, Legs, canonical
from infogeo.symbolic.plefka.catalogue import Sizes, free_diagrams

# For each site of a diagram, the legs of the vertices that sit on it. The site's factor is Π V(legs).
Placement = tuple[tuple[Legs, ...], ...]
Weights = dict[Placement, Fraction]


def merges(diagram: Diagram) -> Iterator[tuple[Diagram, list[int], int]]:
    """Each inequivalent merge of non-adjacent vertices: the result, each vertex's image, and a count."""
    moves, edges = diagram.automorphisms, diagram.edges
    seen: set[tuple[int, ...]] = set()
    for classes in _partitions(diagram):
        if classes not in seen:
            orbit = {_renumbered([classes[vertex] for vertex in move]) for move in moves}
            seen |= orbit
            merged, labels = canonical([[classes[vertex] for vertex in edge] for edge in edges])
            yield merged, [labels[part] for part in classes], len(orbit)


def placement(legs: Sequence[Legs], sites: Sequence[int], size: int) -> Placement:
    """Gather each vertex's legs on its site."""
    gathered: list[list[Legs]] = [[] for _ in range(size)]
    for vertex, site in zip(legs, sites, strict=True):
        gathered[site].append(vertex)
    return tuple([tuple(sorted(group)) for group in gathered])


@cache
def distinct_weights(order: int, sizes: Sizes, irreducible_only: bool) -> dict[Diagram, Weights]:
    """A_order as sums over distinct sites, with each summand as symmetric as its diagram.

    Where a site's mean fixes its whole distribution, the free energy is additive over the blocks of a
    graph. Diagrams with a cut vertex then cancel, and ``irreducible_only`` skips them.
    """

    def derive() -> dict[Diagram, Weights]:
        found: dict[Diagram, Weights] = defaultdict(lambda: defaultdict(Fraction))
        for diagram in track(free_diagrams(order, sizes), f"Order {order}: distinct sites"):
            legs = diagram.legs
            for merged, sites, count in merges(diagram):
                if not irreducible_only or merged.is_irreducible:
                    share = Fraction(count, diagram.symmetry_factor)
                    found[merged][placement(legs, sites, merged.size)] += share
        return {merged: _symmetrised(merged, found[merged]) for merged in sorted(found, key=reading_order)}

    return cached((__name__,), (order, sizes, irreducible_only), derive)


def reading_order(diagram: Diagram) -> tuple[int, int, Diagram]:
    """Fewer sites first, then fewer links."""
    return diagram.size, len(diagram.skeleton), diagram


def _symmetrised(diagram: Diagram, weights: Weights) -> Weights:
    moves = diagram.automorphisms
    total: Weights = defaultdict(Fraction)
    for sites, weight in weights.items():
        for image, count in Counter(tuple([sites[v] for v in move]) for move in moves).items():
            total[image] += weight * Fraction(count, len(moves))
    return dict(total)


def _partitions(diagram: Diagram) -> list[tuple[int, ...]]:
    """Each vertex's class, numbered by first appearance, with no edge meeting a class twice."""
    partial: list[tuple[int, ...]] = [()]
    for vertex in range(diagram.size):
        earlier = {other for edge in diagram.skeleton if vertex in edge for other in edge if other < vertex}
        partial = [
            (*classes, part)
            for classes in partial
            for part in set(range(max(classes, default=-1) + 2)).difference([classes[v] for v in earlier])
        ]
    return partial


def _renumbered(classes: list[int]) -> tuple[int, ...]:
    numbers: dict[int, int] = {}
    return tuple([numbers.setdefault(part, len(numbers)) for part in classes])
