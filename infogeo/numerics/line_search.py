"""Backtracking along a direction of descent."""

from collections.abc import Callable
from math import inf
from typing import TypeVar

Position = TypeVar("Position")
SUFFICIENT_DECREASE = 1e-4  # Armijo's constant, at its usual value (Nocedal and Wright, section 3.1).


def backtrack(
    move: Callable[[float], Position],
    value_of: Callable[[Position], float],
    ceiling: float,
    slope: float,
    length: float = 1.0,
    halvings: int = 80,
) -> Position | None:
    """The first of ``move(length)``, ``move(length/2)``, … that meets Armijo's condition, if any does.

    ``ceiling`` is the value at length 0 plus its rounding error, and ``slope`` the derivative there. A
    value that is not finite is never accepted.

    Examples
    --------
    >>> backtrack(lambda length: 1 - 8 * length, lambda x: x * x, 1.0, -16.0)
    0.0
    """
    for _ in range(halvings):
        trial = move(length)
        if -inf < value_of(trial) <= ceiling + SUFFICIENT_DECREASE * length * slope:
            return trial
        length /= 2
    return None
