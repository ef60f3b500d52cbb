"""A plan's steps on dense arrays: of floats, of exact rationals, or of any other objects."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from math import lcm, prod
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infogeo.codegen.plan import Axes, Combine, Contract, Plan
from infogeo.models.validation import Array

Numbers = NDArray[Any]  # Of floats, or of Fractions, mpmath numbers or SymPy expressions.
Operation = Callable[..., Any]
HALF_READ_SIZE = 500  # From here on, reading one triangle of a symmetric matrix repays the call.


def float_operation(plan: Plan, step: Contract | Combine) -> Operation:
    """The step as a function of arrays of floats."""
    if isinstance(step, Combine):
        return _weighted_sum([float(weight) for weight in step.weights], len(plan.axes[step.operands[0]]))
    ranks = [len(step.first), len(step.second)]
    if sorted(ranks) == [1, 2] and len(step.result) == 1 and plan.symmetric[step.operands[ranks.index(2)]]:
        return _symmetric_product if ranks[0] == 2 else lambda x, y: _symmetric_product(y, x)
    return contraction(*step[1:])


def object_operation(plan: Plan, step: Contract | Combine) -> Operation:
    """The step as a function of arrays of mpmath numbers or SymPy expressions."""
    if isinstance(step, Contract):
        return contraction(*step[1:])
    numerators, denominator = _common(step.weights)
    return lambda *terms: sum(map(mul, terms, numerators)) / denominator


class Scaled(NamedTuple):
    """Rationals as Python integers over one denominator: 20 times faster than an array of Fractions."""

    numerators: NDArray[np.object_]
    denominator: int

    @classmethod
    def of(cls, array: Numbers) -> "Scaled":
        numerators, denominator = _common(list(array.flat))
        return cls(np.array(numerators, dtype=object).reshape(array.shape), denominator)

    def fractions(self) -> Numbers:
        return self.numerators * Fraction(1, self.denominator)


Value = Numbers | Scaled


def rational_operation(plan: Plan, step: Contract | Combine) -> Operation:
    """The step as a function of ``Scaled`` arrays."""
    if isinstance(step, Contract):
        product = contraction(*step[1:])
        return lambda x, y: Scaled(product(x.numerators, y.numerators), x.denominator * y.denominator)

    def combine(*terms: Scaled) -> Scaled:
        weights = [weight / term.denominator for weight, term in zip(step.weights, terms, strict=True)]
        numerators, denominator = _common(weights)
        return Scaled(sum(map(mul, [term.numerators for term in terms], numerators)), denominator)

    return combine


@cache
def contraction(first: Axes, second: Axes, result: Axes) -> Operation:
    """A broadcast product, or where an index is summed, a (batched) matrix product."""
    summed = [index for index in first if index not in result]
    if not summed:
        a, b = _aligned(first, result), _aligned(second, result)
        return mul if first == second == result else lambda x, y: a(x) * b(y)
    batch = [index for index in result if index in first and index in second]
    left, right = ([i for i in axes if i in result and i not in batch] for axes in (first, second))
    to_left = [first.index(index) for index in batch + left + summed]
    to_right = [second.index(index) for index in batch + summed + right]
    if not batch and len(left) < 2 and len(right) < 2 and len(summed) == 1:
        if to_left == sorted(to_left) and to_right == sorted(to_right):
            return np.dot
        return lambda x, y: np.dot(x.transpose(to_left), y.transpose(to_right))

    def product(x: Numbers, y: Numbers) -> Numbers:
        x, y = x.transpose(to_left), y.transpose(to_right)
        shared, rows = x.shape[: len(batch)], x.shape[len(batch) : -len(summed)]
        columns = y.shape[len(batch) + len(summed) :]
        inner = prod(x.shape[-len(summed) :])
        flat = x.reshape(*shared, prod(rows), inner) @ y.reshape(*shared, inner, prod(columns))
        return flat.reshape(shared + rows + columns)[()]

    return product


def _aligned(axes: Axes, result: Axes) -> Operation:
    order = [axes.index(index) for index in result if index in axes]
    spread = tuple(slice(None) if index in axes else None for index in result)
    if order != sorted(order):
        return lambda x: x.transpose(order)[spread]
    return (lambda x: x) if axes == result[len(result) - len(axes) :] else lambda x: x[spread]


def _symmetric_product(matrix: Array, vector: Array) -> Array:
    if len(vector) < HALF_READ_SIZE:
        return matrix.dot(vector)
    from scipy.linalg.blas import dsymv

    return dsymv(1.0, matrix.T if matrix.flags.c_contiguous else matrix, vector, lower=True)


def _weighted_sum(weights: list[float], rank: int) -> Operation:
    if rank < 2 and len(weights) > 2:
        return lambda *terms: np.dot(weights, terms)
    first, *others = weights
    if not others:
        return partial(mul, first)

    def combine(term: Array, *terms: Array) -> Array:
        total = first * term
        for weight, other in zip(others, terms, strict=True):
            total += weight * other
        return total

    return combine


def _common(numbers: Sequence[Fraction]) -> tuple[list[int], int]:
    denominator = lcm(*[number.denominator for number in numbers])
    return [int(number.numerator) * (denominator // number.denominator) for number in numbers], denominator
