"""A plan's steps on sparse tensors.

Which entries meet in each step depends only on the graph, so it is worked out once, as a join of two
tables of coordinates. A run then only gathers, multiplies and adds.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from infogeo.codegen.arithmetic import Numbers, Operation
from infogeo.codegen.plan import Combine, Contract
from infogeo.errors import TooLargeError
from infogeo.memory import require_memory
from infogeo.models.validation import Array, Indices

LARGEST_JOIN = 6e7  # Products in one step: about 4 GB while it is worked out.
JOIN_BYTES = 70  # For each product, while a join is worked out.
Pick: TypeAlias = slice | Indices
# The entries that each product takes, where each sum starts, and the result's pattern.
Join = tuple[list[Pick], Indices | None, Indices]


@dataclass(frozen=True, eq=False)
class Entries:
    """A sparse tensor: a row of ``coordinates`` for each axis, and a column for each of ``values``."""

    coordinates: Indices
    values: Numbers
    shape: tuple[int, ...]

    def dense(self) -> Numbers:
        if not self.shape:
            return self.values.sum()
        array = np.zeros(self.shape, dtype=self.values.dtype)
        array[tuple(self.coordinates)] = self.values
        return array


Tensor = Numbers | Entries


class Joiner:
    """Turns steps into functions of the stored values, within a budget of products."""

    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.products = 0
        self._joins: dict[Hashable, Join] = {}
        self._patterns: dict[tuple[int, ...], list[Indices]] = {}

    def pattern(self, coordinates: Indices) -> Indices:
        """One shared array for equal coordinates, so that their joins are shared too."""
        coordinates = np.asarray(coordinates, dtype=np.int32)
        alike = self._patterns.setdefault(coordinates.shape, [])
        for other in alike:
            if other is coordinates or np.array_equal(other, coordinates):
                return other
        alike.append(coordinates)
        return coordinates

    def operation(
        self, step: Contract | Combine, patterns: Sequence[Indices], constants: Sequence[Array | None]
    ) -> tuple[Operation, Indices]:
        """The step's function and its result's pattern. ``constants`` holds the operands known already."""
        if isinstance(step, Combine):
            return self._combination([float(weight) for weight in step.weights], patterns)
        key = (id(patterns[0]), id(patterns[1]), step[1:])
        if key not in self._joins:
            self._joins[key] = self._join(step, *patterns)
        picks, starts, result = self._joins[key]
        products = result.shape[1] if starts is None else int(starts[-1])
        self._require(products)
        self.products += products
        if starts is None:
            return (lambda x, y: x[picks[0]] * y[picks[1]]), result
        from scipy.sparse import csr_array

        # One operand fills a sparse matrix that multiplies the other. A constant one fills it only once.
        filler = 1 if constants[0] is None and constants[1] is not None else 0
        shape = (result.shape[1], patterns[1 - filler].shape[1])
        columns = np.arange(shape[1], dtype=np.int32)[picks[1 - filler]]
        matrix = csr_array((np.broadcast_to(0.0, len(columns)), columns, starts), shape=shape)
        if (constant := constants[filler]) is not None:
            matrix.data = constant[picks[filler]]
            return (lambda *operands: matrix @ operands[1 - filler]), result

        def product(x: Array, y: Array) -> Array:
            filled = copy(matrix)  # It shares the structure, and leaves the original to other threads.
            filled.data = x[picks[0]]
            return filled @ y

        return product, result

    def _require(self, products: int) -> None:
        """Refuse a step that would pass the budget, or that is too large on its own."""
        total = self.products + products
        needed, limit = (products, LARGEST_JOIN) if products > LARGEST_JOIN else (total, self.budget)
        if needed > limit:
            raise TooLargeError(
                f"The diagrams would take over {needed:.1e} products on this graph, which has too many "
                f"short paths; the limit is {limit:.1e}. Use a lower order, or Bethe()."
            )

    def _join(self, step: Contract, first: Indices, second: Indices) -> Join:
        shared = [index for index in step.first if index in step.second]
        rows = [[axes.index(index) for index in shared] for axes in (step.first, step.second)]
        both = np.hstack([first[rows[0]], second[rows[1]]])
        left_keys, right_keys = np.split(_keys(both), [first.shape[1]])
        order = np.argsort(right_keys, kind="stable")
        # Counting is faster than searching, unless the keys are spread thinly.
        if max(left_keys.max(initial=0), right_keys.max(initial=0)) < 4 * both.shape[1]:
            tally = np.bincount(right_keys, minlength=left_keys.max(initial=0) + 1)
            counts, high = tally[left_keys], tally.cumsum()[left_keys]
        else:
            low, high = (np.searchsorted(right_keys[order], left_keys, side) for side in ("left", "right"))
            counts = high - low
        products = counts.sum()
        self._require(products)
        require_memory(JOIN_BYTES * products, "Listing the short paths of this graph", "Use a lower order.")
        left = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        right = order[np.arange(len(left)) + np.repeat(high - counts.cumsum(), counts)]
        coordinates = np.empty((len(step.result), products), dtype=np.int32)
        for axis, index in enumerate(step.result):
            if index in step.first:
                coordinates[axis] = first[step.first.index(index)][left]
            else:
                coordinates[axis] = second[step.second.index(index)][right]
        keys = _keys(coordinates)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        picked = [_gather(left[order], first.shape[1]), _gather(right[order], second.shape[1])]
        summed = len(step.result) < len(set(step.first + step.second))
        bounds = np.append(starts, len(order)).astype(np.int32) if summed else None
        return picked, bounds, self.pattern(coordinates[:, order[starts]])

    def _combination(self, weights: list[float], patterns: Sequence[Indices]) -> tuple[Operation, Indices]:
        kinds = list({id(pattern): pattern for pattern in patterns}.values())
        union = kinds[0]
        places: dict[int, Pick] = {id(union): slice(None)}
        if len(kinds) > 1:
            stacked = np.hstack(kinds)
            _, chosen, inverse = np.unique(_keys(stacked), return_index=True, return_inverse=True)
            union = self.pattern(stacked[:, chosen])
            parts = np.split(inverse, np.cumsum([kind.shape[1] for kind in kinds[:-1]]))
            places = {id(kind): _gather(part, len(chosen)) for kind, part in zip(kinds, parts, strict=True)}
        targets = [places[id(pattern)] for pattern in patterns]

        def combine(*terms: Array) -> Array:
            total = np.zeros(union.shape[1])
            for weight, target, term in zip(weights, targets, terms, strict=True):
                total[target] += weight * term
            return total

        return combine, union


def _keys(coordinates: Indices) -> Indices:
    """Whole numbers in the lexicographic order of the columns."""
    keys = np.zeros(coordinates.shape[1], dtype=np.int64)
    for row in coordinates:
        if keys.max(initial=0) >= 2**31:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (int(row.max(initial=0)) + 1) + row
    return keys


def _gather(picks: Indices, size: int) -> Pick:
    """An index that takes these entries, and copies nothing where they are all, in order."""
    return slice(None) if len(picks) == size and (np.diff(picks) == 1).all() else picks.astype(np.int32)
