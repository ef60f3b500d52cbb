"""The copies of a small graph inside a model's graph."""

from collections.abc import Sequence

import numpy as np

from infogeo.errors import TooLargeError
from infogeo.memory import require_memory
from infogeo.models.validation import Indices

MOST_CANDIDATES = 30_000_000  # Each evaluation of a term on so many copies takes seconds.
CANDIDATE_BYTES = 130  # While they are sifted, or a Hessian is formed on those that remain.


def copies(
    pattern: Sequence[tuple[int, int]],
    automorphisms: Sequence[Sequence[int]],
    size: int,
    first: Indices,
    second: Indices,
) -> tuple[list[Indices], list[Indices]]:
    """For each copy of a connected pattern, once: the site at each vertex, and the edge at each of its edges.

    Examples
    --------
    >>> copies([(0, 1), (1, 2)], [(0, 1, 2), (2, 1, 0)], 3, np.array([0, 0]), np.array([1, 2]))
    ([array([1]), array([0]), array([2])], [array([0]), array([1])])
    """
    keys = np.concatenate([first, second]).astype(np.int64) * size + np.concatenate([second, first])
    order = keys.argsort()
    keys, starts = keys[order], np.searchsorted(keys[order], size * np.arange(size + 1))
    # Of the numberings of one copy, the first in lexicographic order is kept.
    ascending = {
        next((a, b) for a, b in enumerate(image) if a != b)
        for image in automorphisms
        if list(image) != sorted(image)
    }
    placed = {0: np.arange(size)}

    def place_of(a: int, b: int) -> Indices:
        return np.searchsorted(keys, placed[a] * size + placed[b]).clip(max=len(keys) - 1)

    while len(placed) < len(automorphisms[0]):
        old, new = next(
            (a, b) for edge in pattern for a, b in (edge, edge[::-1]) if a in placed and b not in placed
        )
        degrees = np.diff(starts)[placed[old]]
        if degrees.sum() > MOST_CANDIDATES:
            raise TooLargeError(
                f"A term on {len(automorphisms[0])} sites would have to be tried in {degrees.sum():,} places "
                f"of this model, and the limit is {MOST_CANDIDATES:,}. Plefka(order) suits dense models."
            )
        require_memory(CANDIDATE_BYTES * int(degrees.sum()), "Listing the copies of a term's graph")
        neighbours = np.arange(degrees.sum()) + np.repeat(
            starts[placed[old]] - degrees.cumsum() + degrees, degrees
        )
        placed = {vertex: sites.repeat(degrees) for vertex, sites in placed.items()}
        placed[new] = keys[neighbours] % size
        kept = np.ones(len(neighbours), dtype=bool)
        for vertex in placed.keys() - {new}:
            kept &= placed[vertex] != placed[new]
            for a, b in ascending & {(vertex, new), (new, vertex)}:
                kept &= placed[a] < placed[b]
            if vertex != old and tuple(sorted((vertex, new))) in pattern:
                kept &= keys[place_of(vertex, new)] == placed[vertex] * size + placed[new]
        placed = {vertex: sites[kept] for vertex, sites in placed.items()}
    return [placed[vertex] for vertex in sorted(placed)], [
        order[place_of(*edge)] % len(first) for edge in pattern
    ]
