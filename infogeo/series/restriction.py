"""An expansion restricted to a class of graphs lacks diagrams, so it is wrong on any other graph."""

import numpy as np
from numpy.typing import ArrayLike

from infogeo.errors import InputError
from infogeo.models.validation import Indices

ROWS = 256  # Multiplied at once: more would take fewer calls, and more memory.


def require_graph(graphs: str, size: int, edges: ArrayLike) -> None:
    """Refuse edges, given as rows, that are not ``"bipartite"`` or ``"triangle-free"`` as required."""
    first, second = np.asarray(edges, dtype=np.int64).reshape(-1, 2).T
    site = _near_odd_cycle(size, first, second)
    if site is None:
        return
    if triangle := _triangle(size, first, second):
        raise outside(graphs, f"the sites {triangle} form a triangle")
    if graphs == "bipartite":
        raise outside(graphs, f"site {site} is connected to a cycle of odd length")


def outside(graphs: str, reason: str) -> InputError:
    """The error for a graph that is not in the class."""
    return InputError(
        f"This expansion is restricted to {graphs} graphs, but {reason}. Leave out the restriction."
    )


def _near_odd_cycle(size: int, first: Indices, second: Indices) -> int | None:
    """Make two copies of each site, with edges between the copies. Only an odd cycle joins a site's two."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = (np.concatenate([first, second]), np.concatenate([second, first]) + size)
    cover = coo_array((np.ones(2 * len(first)), ends), shape=(2 * size, 2 * size))
    component = connected_components(cover, directed=False)[1]
    joined = np.flatnonzero(component[:size] == component[size:])
    return int(joined[0]) if len(joined) else None


def _triangle(size: int, first: Indices, second: Indices) -> tuple[int, ...] | None:
    """Edges point to the end of higher degree, so that few paths of two steps pass through a hub."""
    from scipy.sparse import csr_array

    rank = np.argsort(np.argsort(np.bincount(np.concatenate([first, second]), minlength=size)))
    upward = rank[first] < rank[second]
    ends = (np.where(upward, first, second), np.where(upward, second, first))
    steps = csr_array((np.ones(len(first)), ends), shape=(size, size))
    for start in range(0, size, ROWS):
        rows = steps[start : start + ROWS]
        low, high = (rows @ steps).multiply(rows).nonzero()
        if len(low):
            middle = rows[low[:1]].multiply(steps[:, high[:1]].T).nonzero()[1][0]
            return tuple(sorted([int(start + low[0]), int(middle), int(high[0])]))
    return None
