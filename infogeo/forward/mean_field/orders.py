"""Which orders of the series suit a model. The choice depends on its graph alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infogeo.energies.base import FreeEnergy
from infogeo.models.ising import Ising
from infogeo.sampling.ordered_states import influence


class OrderLimit(NamedTuple):
    """An order is taken on up to ``means`` means, or on a graph with up to ``walks`` walks of ``length``.

    The first measures the work on dense tensors, and the second that on sparse ones.
    """

    order: int
    means: int
    length: int
    walks: float


# Each limit keeps a solve to about a second, or a few at order 4 and below.
# Orders up to 4 reach furthest, since fewer terms say little about the error.
PAIRS = (
    OrderLimit(8, 64, 4, 1.2e5),
    OrderLimit(6, 128, 3, 2.4e5),
    OrderLimit(5, 400, 2, 2.2e5),
    OrderLimit(4, 3000, 2, 4e7),
    OrderLimit(3, 4000, 2, 6e7),
)
POTTS = (OrderLimit(5, 160, 2, 1e5), OrderLimit(4, 2000, 2, 3e7), OrderLimit(3, 3000, 2, 6e7))
MANY_BODY = {
    3: (OrderLimit(5, 16, 4, 0), OrderLimit(4, 100, 3, 1e8), OrderLimit(3, 250, 2, 3e7)),
    4: (OrderLimit(4, 10, 4, 0), OrderLimit(3, 40, 3, 1e7)),
    5: (OrderLimit(3, 12, 4, 0),),
    6: (OrderLimit(3, 8, 4, 0),),
}
# For one value, without a gradient.
FURTHER = (OrderLimit(10, 72, 5, 2.5e6), OrderLimit(8, 180, 4, 8e6), OrderLimit(7, 250, 3, 2.4e6))


def iterated_order(energy: FreeEnergy) -> int:
    """The highest order to minimise."""
    if energy.layout.is_simple:
        return _highest(energy, PAIRS, 2)
    sizes = energy.layout.sizes
    return _highest(energy, POTTS if sizes == (2,) else MANY_BODY.get(sizes[-1], ()), 2)


def final_order(energy: FreeEnergy, order: int) -> int:
    """The order for ln Z. The means' own error enters it squared, so two more orders are worth having."""
    if not energy.layout.is_simple or order <= 4:
        return order
    return _highest(energy, [limit for limit in FURTHER if order < limit.order <= order + 2], order)


def _highest(energy: FreeEnergy, table: Sequence[OrderLimit], otherwise: int) -> int:
    walks: list[float] = []
    for limit in table:
        if len(energy.fields) <= limit.means:
            return limit.order
        walks = walks or _walks(energy)
        if walks[limit.length - 1] <= limit.walks:
            return limit.order
    return otherwise


def _walks(energy: FreeEnergy) -> list[float]:
    """The numbers of walks of length 1 to 5 between the means of coupled sites."""
    model = energy.model
    links = (model.couplings if isinstance(model, Ising) else influence(model)) != 0
    degrees, width = links.sum(axis=1), len(energy.fields) / model.size
    # The series of spins skips the paths that run through a hub from one leaf to another.
    inner = degrees > 1 if energy.layout.is_simple else np.ones(model.size)
    ends, totals = width * inner, []
    for _ in range(5):
        ends = width * inner * (links @ ends)
        totals.append(float(ends.sum() + degrees.sum()))
    return totals
