"""Which orders of the series suit a model. The choice depends on its graph alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infogeo.forward.mean_field.landscape import Landscape
from infogeo.forward.ordered_states import influence
from infogeo.models.ising import Ising


class Reach(NamedTuple):
    """An order is taken on up to ``means`` means, or on a graph with up to ``walks`` walks of ``length``.

    The first measures the work on dense tensors, and the second that on sparse ones.
    """

    order: int
    means: int
    length: int
    walks: float


# Orders up to 4 reach furthest, since fewer terms say little about the error.
PAIRS = (
    Reach(8, 64, 4, 1.2e5),
    Reach(6, 128, 3, 2.4e5),
    Reach(5, 400, 2, 2.2e5),
    Reach(4, 3000, 2, 4e7),
    Reach(3, 4000, 2, 6e7),
)
POTTS = (Reach(5, 160, 2, 1e5), Reach(4, 2000, 2, 3e7), Reach(3, 3000, 2, 6e7))
MANY_BODY = {
    3: (Reach(5, 16, 4, 0), Reach(4, 100, 3, 1e8), Reach(3, 250, 2, 3e7)),
    4: (Reach(4, 10, 4, 0), Reach(3, 40, 3, 1e7)),
    5: (Reach(3, 12, 4, 0),),
    6: (Reach(3, 8, 4, 0),),
}
# For one value, without a gradient.
FURTHER = (Reach(10, 72, 5, 2.5e6), Reach(8, 180, 4, 8e6), Reach(7, 250, 3, 2.4e6))


def iterated_order(landscape: Landscape) -> int:
    """The highest order to minimise."""
    table: Sequence[Reach]
    if landscape.is_simple:
        table = PAIRS
    elif landscape.sizes == (2,):
        table = POTTS
    else:
        table = MANY_BODY.get(landscape.sizes[-1], ())
    return _highest(landscape, table, 2)


def final_order(landscape: Landscape, order: int) -> int:
    """The order for ln Z. The means' own error enters it squared, so two more orders are worth having."""
    if not landscape.is_simple or order <= 4:
        return order
    return _highest(landscape, [reach for reach in FURTHER if order < reach.order <= order + 2], order)


def _highest(landscape: Landscape, table: Sequence[Reach], otherwise: int) -> int:
    walks: list[float] = []
    for reach in table:
        if len(landscape.fields) <= reach.means:
            return reach.order
        walks = walks or _walks(landscape)
        if walks[reach.length - 1] <= reach.walks:
            return reach.order
    return otherwise


def _walks(landscape: Landscape) -> list[float]:
    """The numbers of walks of length 1 to 5 between the means of coupled sites."""
    model = landscape.model
    links = (model.couplings if isinstance(model, Ising) else influence(model)) != 0
    degrees, width = links.sum(axis=1), len(landscape.fields) / model.size
    # The series of spins skips the paths that run through a hub from one leaf to another.
    inner = degrees > 1 if landscape.is_simple else np.ones(model.size)
    ends, totals = width * inner, []
    for _ in range(5):
        ends = width * inner * (links @ ends)
        totals.append(float(ends.sum() + degrees.sum()))
    return totals
