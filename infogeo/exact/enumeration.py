"""Enumeration of a pairwise model as matrix products.

With the sites in three groups, Z = tr(XYW), where each matrix holds the Boltzmann weights of two
groups. Each is scaled by its largest entry, so nothing overflows. In a cold, frustrated model no state
is near the top of all three, and the product would underflow. Then the states are split into blocks, by
fixing the most strongly coupled sites, until each block either is safe or provably has no weight.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import accumulate, pairwise

import numpy as np

from infogeo.exact.answer import Answer, nothing_allowed
from infogeo.memory import require_memory
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import FORBIDDEN, Array, Indices
from infogeo.progress import Task, interruptible

LARGEST_BLOCK = 2**36  # Its matrices take 0.7 GB.
TWO_GROUPS = 2**14  # Up to here one matrix holds every state, and its scale is exact.
FLOOR = -350.0  # Smaller log-weights are dropped, so that no product is subnormal, and slow.
SAFE_GAP = 270.0  # With the scale this near a known state, all that is dropped is below e^−50 of Z.
NEGLIGIBLE = 60.0  # A block with e^−60 of Z is far below rounding, even with many like it.
SECONDS_PER_PRODUCT = 5e-11
CYCLE = ((0, 1), (1, 2), (2, 0))


def solve(model: Ising | Potts) -> Answer:
    """ln Z, the marginals and the covariance, all in one pass."""
    energy = _QuadraticForm.of(model)
    joint, scale = np.zeros_like(energy.matrix), -math.inf
    total = 0.0
    for block in _blocks(energy):
        weight, part = block.joint()
        if weight:
            top = max(scale, block.scale)
            old, new = math.exp(scale - top), math.exp(block.scale - top)
            joint *= old
            joint[block.columns[:, None], block.columns] += new * part
            total, scale = old * total + new * weight, top
    if not total:
        raise nothing_allowed()
    joint = np.minimum(joint / total, 1)
    covariance = _spin_covariance if isinstance(model, Ising) else _indicator_covariance
    log_z = energy.constant + scale + math.log(total)
    return Answer(log_z, joint.diagonal().copy(), partial(covariance, joint), -scale)


def draw(model: Ising | Potts, count: int, random: np.random.Generator) -> Indices:
    """Independent states, one in each row."""
    energy = _QuadraticForm.of(model)
    states, log_total = np.zeros((count, model.size), dtype=np.int64), -math.inf
    for block in _blocks(energy):
        pairs = block.pair_weights(0)
        if weight := pairs.sum():
            log_weight = block.scale + math.log(weight)
            log_total = np.logaddexp(log_total, log_weight)
            # Each row moves to the new block with that block's share of the weight seen so far.
            rows = np.flatnonzero(random.random(count) < math.exp(log_weight - log_total))
            states[random.permutation(rows)] = block.draw(pairs / weight, len(rows), random)
    if log_total == -math.inf:
        raise nothing_allowed()
    return states


@dataclass(frozen=True)
class _QuadraticForm:
    """ln weight = constant + zᵀ matrix z, where z lists an indicator for each state of each site.

    No entry is positive, so sums never cancel, and a huge coupling that is satisfied does not round a
    small field away.
    """

    matrix: Array
    constant: float
    starts: list[int]

    @classmethod
    def of(cls, model: Ising | Potts) -> _QuadraticForm:
        starts = [0, *accumulate(model.states.tolist())]
        require_memory(56 * starts[-1] ** 2, f"Enumeration over alphabets of {starts[-1]:,} states in all")
        matrix = np.zeros((starts[-1], starts[-1]))
        if isinstance(model, Ising):
            couplings, fields = model.dense(), model.fields
            matrix[::2, ::2] = matrix[1::2, 1::2] = np.minimum(couplings, 0)
            matrix[::2, 1::2] = matrix[1::2, ::2] = np.minimum(-couplings, 0)
            np.fill_diagonal(matrix, np.minimum(fields[:, None] * [-2, 2], 0).ravel())
            return cls(matrix, float(model.offset + abs(couplings).sum() / 2 + abs(fields).sum()), starts)
        constant = model.offset
        for scope, table in model.factors():
            constant += float(top := table.max())
            shifted = np.maximum(table - top, FORBIDDEN)  # −inf times an indicator of 0 is NaN.
            rows, columns = (slice(starts[site], starts[site + 1]) for site in (scope[0], scope[-1]))
            matrix[rows, columns] = np.diag(shifted) if len(scope) == 1 else shifted / 2
            matrix[columns, rows] = matrix[rows, columns].T
        return cls(matrix, constant, starts)

    @cached_property
    def depths(self) -> Array:
        """For each pair of sites, the most that their table takes from an allowed state."""
        allowed = np.where(self.matrix > FORBIDDEN / 4, -self.matrix, 0.0)
        firsts = self.starts[:-1]
        return np.maximum.reduceat(np.maximum.reduceat(allowed, firsts, axis=0), firsts, axis=1)


def _blocks(energy: _QuadraticForm) -> Iterator[_StateBlock]:
    """Disjoint blocks that are safe to sum, and together hold all but a negligible part of Z."""
    whole = [range(low, high) for low, high in pairwise(energy.starts)]
    if math.prod(map(len, whole)) <= TWO_GROUPS:
        yield _StateBlock(energy, whole)
        return
    known = -energy.depths.sum()
    strongest = np.argsort(energy.depths.diagonal() - energy.depths.sum(axis=1)).tolist()
    waiting = [whole]
    with Task("Enumerating", math.prod(map(len, whole))) as task:
        while waiting:
            block = _StateBlock(energy, waiting.pop())
            if block.count <= LARGEST_BLOCK:
                if block.scale - known > SAFE_GAP:
                    known = max(known, block.good_log_weight())
                rounding = 1e-13 * abs(known)
                negligible = block.scale + math.log(block.count) < known - NEGLIGIBLE - rounding
                if negligible or block.count <= TWO_GROUPS or block.scale - known + rounding <= SAFE_GAP:
                    if not negligible:
                        yield block
                    task.update(block.count)
                    continue
            site = next(site for site in strongest if len(block.allowed[site]) > 1)
            for column in block.allowed[site]:
                waiting.append([*block.allowed[:site], range(column, column + 1), *block.allowed[site + 1 :]])


class _StateBlock:
    """The states in which each site keeps to its ``allowed`` columns of the energy matrix."""

    def __init__(self, energy: _QuadraticForm, allowed: list[range]) -> None:
        self.energy, self.allowed = energy, allowed
        sizes = tuple(map(len, allowed))
        self.count = math.prod(sizes)
        self.two_groups = self.count <= TWO_GROUPS
        self.groups = _groups(sizes, 2 if self.two_groups else 3)
        self.shapes = [tuple(sizes[site] for site in group) for group in self.groups]
        self.columns = np.array([c for group in self.groups for i in group for c in allowed[i]], dtype=int)
        self.spans = [slice(*ends) for ends in pairwise([0, *accumulate(map(sum, self.shapes))])]

    @cached_property
    def logs(self) -> list[Array]:
        """The logarithms of X, Y and W. A group's own energy is shared between its two matrices."""
        if not self.two_groups:
            sizes = [math.prod(shape) for shape in self.shapes]
            require_memory(16 * sum(sizes[a] * sizes[b] for a, b in CYCLE), "Enumeration")
        matrix = self.energy.matrix[self.columns[:, None], self.columns]
        z = [_indicators(shape) for shape in self.shapes]
        own = [((z[g] @ matrix[span, span]) * z[g]).sum(axis=1)[:, None] for g, span in enumerate(self.spans)]
        logs = []
        for (a, b), share in zip(CYCLE, (1, 0, 0) if self.two_groups else (0.5, 0.5, 0.5), strict=True):
            fields = z[a] @ (2 * matrix[self.spans[a], self.spans[b]])
            left = np.concatenate([fields, share * own[a], np.ones_like(own[a])], axis=1)
            logs.append(left @ np.concatenate([z[b], np.ones_like(own[b]), share * own[b]], axis=1).T)
        return logs

    @cached_property
    def tops(self) -> list[float]:
        return [float(log.max()) for log in self.logs]

    @property
    def scale(self) -> float:
        """An upper bound on the log-weight of a state, and the unit of this block's weights."""
        return sum(self.tops)

    def good_log_weight(self) -> float:
        """The log-weight of a likely state, found by improving one group at a time."""
        x, y, w = self.logs
        a, b = np.unravel_index(x.argmax(), x.shape)
        for _ in range(2):
            c = (y[b] + w[:, a]).argmax()
            a = (w[c] + x[:, b]).argmax()
            b = (x[a] + y[:, c]).argmax()
        return float(x[a, b] + y[b, c] + w[c, a])

    @cached_property
    def weights(self) -> list[Array]:
        """X, Y and W, scaled. They overwrite ``logs``, to halve the memory."""
        may_be_subnormal = not self.two_groups and self.energy.depths.sum() > -FLOOR
        for log, top in zip(self.logs, self.tops, strict=True):
            log -= max(top, FORBIDDEN / 4)
            if may_be_subnormal:
                log[log < FLOOR] = -np.inf
            with np.errstate(under="ignore"):
                np.exp(log, out=log)
        return self.logs

    def pair_weights(self, group: int) -> Array:
        """The weight of each state of a group and the next, summed over the third."""
        x, y, w = self.weights[group:] + self.weights[:group]
        product = interruptible("Summing a block", lambda: w.T @ y.T, SECONDS_PER_PRODUCT * self.count)
        product *= x
        return product

    def joint(self) -> tuple[float, Array]:
        """The block's weight, and the weight of each pair of its ``columns``."""
        joint = np.empty((len(self.columns),) * 2)
        for a, b in CYCLE:
            pairs, rows, columns = self.pair_weights(a), self.spans[a], self.spans[b]
            z, alone = _indicators(self.shapes[a]), pairs.sum(axis=1)
            joint[rows, rows] = (z.T * alone) @ z
            joint[rows, columns] = z.T @ pairs @ _indicators(self.shapes[b])
            joint[columns, rows] = joint[rows, columns].T
        return float(alone.sum()), joint

    def draw(self, pairs: Array, count: int, random: np.random.Generator) -> Indices:
        """Draw the first two groups from their distribution ``pairs``, then the third. Rows come sorted."""
        chosen, repeats = np.unique(random.choice(pairs.size, count, p=pairs.ravel()), return_counts=True)
        a, b = np.unravel_index(chosen, pairs.shape)
        _, y, w = self.weights
        thirds = [np.zeros(0, dtype=int)]
        step = 1 + 2**18 // len(w)
        for part in (slice(low, low + step) for low in range(0, len(chosen), step)):
            cumulative = (y[b[part]] * w.T[a[part]]).cumsum(axis=1)
            # Row r then rises from r to r + 1, so that one search serves all rows.
            ranks = np.arange(len(cumulative))
            ladder = cumulative / cumulative[:, -1:] + ranks[:, None]
            rows = ranks.repeat(repeats[part])
            places = np.minimum(rows + random.random(len(rows)), np.nextafter(rows + 1, 0))
            thirds.append(np.searchsorted(ladder.ravel(), places, side="right") % len(w))
        indices = (a.repeat(repeats), b.repeat(repeats), np.concatenate(thirds))
        states = np.hstack([_states(shape)[index] for shape, index in zip(self.shapes, indices, strict=True)])
        lowest = np.array([site.start for site in self.allowed], dtype=int) - self.energy.starts[:-1]
        return states[:, np.argsort([site for group in self.groups for site in group])] + lowest


@lru_cache(maxsize=64)
def _groups(sizes: tuple[int, ...], used: int) -> tuple[tuple[int, ...], ...]:
    """Three groups of sites, of which the first ``used`` have about equally many states."""
    groups: list[list[int]] = [[], [], []]
    counts = [1] * used
    for site in sorted(range(len(sizes)), key=lambda site: -sizes[site]):
        smallest = counts.index(min(counts))
        groups[smallest].append(site)
        counts[smallest] *= sizes[site]
    return tuple(map(tuple, groups))


def _states(shape: tuple[int, ...]) -> Indices:
    """Every state of a group, one in each row."""
    return np.indices(shape).reshape(len(shape), math.prod(shape)).T


@lru_cache(maxsize=16)
def _indicators(shape: tuple[int, ...]) -> Array:
    """The indicators z of every state of a group, one in each row."""
    indicators = np.zeros((math.prod(shape), sum(shape)))
    starts = np.array([0, *accumulate(shape)])[:-1]
    np.put_along_axis(indicators, _states(shape) + starts, 1.0, axis=1)
    return indicators


def _spin_covariance(joint: Array) -> Array:
    """This form keeps its relative accuracy where ⟨s_i s_j⟩ − m_i m_j would cancel."""
    covariance = joint[::2, ::2] * joint[1::2, 1::2] - joint[::2, 1::2] * joint[1::2, ::2]
    return 2 * (covariance + covariance.T)


def _indicator_covariance(joint: Array) -> Array:
    return (joint + joint.T) / 2 - np.outer(joint.diagonal(), joint.diagonal())
