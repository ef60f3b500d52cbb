"""States that satisfy a model's couplings: where to look for a phase that random starts would miss."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from infogeo.models.base import Model
from infogeo.models.boltzmann import BoltzmannMachine
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_PARITY_SPINS = 5000  # Elimination modulo 2 is cubic, and takes seconds here.
SEARCHED_SPINS = 40  # Up to here, descent from random states finds a planted one.
# Links to other spins, through interactions that differ in one spin, from which their spectrum shows a
# planted state. The threshold without noise is 1 (Kesten and Stigum), and this leaves room for noise.
SPECTRAL_LINKS = 4
POWER_STEPS = 60  # More would resolve a smaller spectral gap, at one pass over the interactions each.
HIDDEN_PHASE = (
    "These interactions of three or more spins are sparse and strong enough to hide an ordered state that "
    "would outweigh all others, and no quick search can exclude one."
)


def ordered_states(model: Model) -> Indices:
    """States that satisfy the strongest couplings, and the uniform ones, as rows of numbers from 0."""
    sizes = model.states
    uniform = np.minimum.outer(np.arange(sizes.max(initial=1)), sizes - 1)
    if isinstance(model, Potts):
        found = _along_forest(model, uniform.copy())
    else:
        spins = _satisfying_spins(model)
        found = np.concatenate([spins > 0, spins < 0])
    states = np.concatenate([found, uniform])
    return np.array(list({state.tobytes(): state for state in states}.values()))


def influence(model: Model) -> csr_array:
    """For each pair of sites, the most by which the mean of one can move the field on the other."""
    if isinstance(model, Ising):
        return abs(model.sparse())
    if isinstance(model, Potts):
        links = [(i, j, _table_strength(table)) for (i, j), table in model.couplings.items()]
    else:
        weights = _interactions(model)
        links = [(i, j, abs(weights[scope])) for scope in weights for i, j in combinations(scope, 2)]
    upper = _sparse(links, (model.size, model.size))
    return upper + upper.T


def may_hide_a_phase(model: Model, states: Indices) -> bool:
    """Whether a state that no quick search finds could outweigh all the others together.

    That takes sparse interactions of three or more spins, which give no local sign of a planted state. It
    is ruled out if they are too weak to pay for the entropy, or if one of ``states`` nearly satisfies them.
    """
    if not isinstance(model, BoltzmannMachine) or model.size <= SEARCHED_SPINS:
        return False
    many = {scope: weight for scope, weight in _interactions(model).items() if len(scope) > 2}
    spins, ceiling = len({spin for scope in many for spin in scope}), sum(map(abs, many.values()))
    if ceiling <= spins * np.log(2):
        return False
    best = sum(weight * (2 * states[:, scope] - 1).prod(axis=1) for scope, weight in many.items())
    sharing = np.bincount(_incidence(model.size, many).indices)
    return bool(np.max(best) < 0.9 * ceiling and sharing @ (sharing - 1) < SPECTRAL_LINKS * spins)


def _interactions(model: Model) -> dict[tuple[int, ...], float]:
    assert isinstance(model, BoltzmannMachine)
    return {scope: weight for scope, weight in model.interactions() if weight}


def _table_strength(table: Array) -> float:
    # Means over −inf say nothing, so a forbidden pair counts as one whose weight underflows.
    table = np.where(np.isfinite(table), table, table[np.isfinite(table)].min() - 1e3)
    table = table - table.mean(axis=0)
    return float(np.abs(table - table.mean(axis=1, keepdims=True)).max())


def _satisfying_spins(model: Model) -> Array:
    """Rows of ±1."""
    if isinstance(model, Ising):
        from infogeo.graphs.graph import graph_of

        return graph_of(model).aligned_spins(model.edges.weights, model.fields)[None]
    interactions = _interactions(model)
    found = [_leading_pattern(model.size, interactions)]
    if model.size <= MAX_PARITY_SPINS:
        found.append(_solve_parities(model.size, interactions))
    return np.array(found)


def _solve_parities(size: int, interactions: dict[tuple[int, ...], float]) -> Array:
    """The state that satisfies the strongest independent interactions, by elimination modulo 2.

    An equation is a whole number, with bit i + 1 for spin i and bit 0 for a negative product.
    """
    pivots: dict[int, int] = {}
    for scope, weight in sorted(interactions.items(), key=lambda item: -abs(item[1])):
        equation = sum(2 << spin for spin in scope) + (1 if weight < 0 else 0)
        while equation.bit_length() in pivots:
            equation ^= pivots[equation.bit_length()]
        if equation > 1:
            pivots[equation.bit_length()] = equation
        if len(pivots) == size:
            break
    down = 1
    for length, equation in sorted(pivots.items()):
        down |= ((equation & down).bit_count() & 1) << (length - 1)
    return np.array([-1.0 if down & (2 << spin) else 1.0 for spin in range(size)])


def _incidence(size: int, interactions: dict[tuple[int, ...], float]) -> csr_array:
    """Each interaction's weight, in the row of one of its spins and a column for the others."""
    columns: dict[tuple[int, ...], int] = {}
    entries = [
        (spin, columns.setdefault(scope[:place] + scope[place + 1 :], len(columns)), weight)
        for scope, weight in interactions.items()
        for place, spin in enumerate(scope)
    ]
    return _sparse(entries, (size, len(columns)))


def _sparse(entries: list[tuple[int, int, float]], shape: tuple[int, int]) -> csr_array:
    from scipy.sparse import csr_array

    rows, columns, values = np.array(entries).reshape(-1, 3).T
    return csr_array((values, (rows.astype(int), columns.astype(int))), shape=shape)


def _leading_pattern(size: int, interactions: dict[tuple[int, ...], float]) -> Array:
    """The signs of the leading eigenvector of the couplings' unfolding, which survive noise in them.

    Two interactions that differ in one spin each say how those two spins are related.
    """
    incidence = _incidence(size, interactions)
    own = (incidence * incidence).sum(axis=1)
    vector = np.random.default_rng(0).standard_normal(size)
    for _ in range(POWER_STEPS):
        image = incidence @ (incidence.T @ vector) - own * vector
        # Adding the vector favours the largest eigenvalue over the most negative, and tanh keeps hubs down.
        vector = np.tanh(vector + 2 * image / (np.sqrt(np.mean(image**2)) or 1))
    return np.where(vector < 0, -1.0, 1.0)


def _along_forest(model: Potts, states: Indices) -> Indices:
    """In each row of ``states``, give each site its best state given its parent in a forest, if any."""
    from infogeo.graphs.graph import graph_of

    pairs, graph = list(model.couplings), graph_of(model)
    neighbours: list[list[tuple[int, Array]]] = [[] for _ in range(model.size)]
    for edge in graph.heaviest_forest(np.array([_table_strength(t) for t in model.couplings.values()])):
        (i, j), table = pairs[edge], model.couplings[pairs[edge]]
        neighbours[i].append((j, table))
        neighbours[j].append((i, table.T))
    reached = graph.components == np.arange(model.size)
    queue = np.flatnonzero(reached).tolist()
    for parent in queue:
        for child, table in neighbours[parent]:
            if not reached[child]:
                allowed = np.where(np.isfinite(model.fields[child]), 0, -np.inf)
                states[:, child], reached[child] = (table + allowed)[states[:, parent]].argmax(axis=1), True
                queue.append(child)
    return states
