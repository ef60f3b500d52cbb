"""The highest orders that are derived, and what going past them would cost."""

from math import log10
from typing import NamedTuple

from infogeo.errors import TooLargeError


class Limit(NamedTuple):
    """The highest order for A_k and for its first three derivatives, its rough cost, and how that grows."""

    orders: tuple[int, int, int, int]
    seconds: float
    growth: float


# By the size of the largest interaction.
FREE = {
    2: Limit((14, 12, 10, 8), 60, 4.5),
    3: Limit((6, 6, 5, 4), 20, 15),
    4: Limit((5, 4, 4, 3), 70, 50),
    5: Limit((4, 4, 3, 2), 12, 150),
    6: Limit((4, 3, 3, 2), 100, 400),
}
DISTINCT = {
    2: Limit((10, 10, 8, 6), 10, 7),
    3: Limit((5, 5, 4, 3), 4, 30),
    4: Limit((4, 4, 3, 3), 10, 200),
    5: Limit((3, 3, 2, 2), 2, 1000),
    6: Limit((3, 2, 2, 2), 70, 5000),
}
POTTS = Limit((6, 6, 6, 5), 4, 15)


def highest_order(
    sizes: tuple[int, ...], *, distinct: bool = False, potts: bool = False, rank: int = 0
) -> int:
    """The limit for formulas with these interaction sizes, or for their derivatives of a given rank."""
    return _limit(sizes, distinct, potts).orders[rank]


def require_order(
    order: int, sizes: tuple[int, ...], *, distinct: bool = False, potts: bool = False, rank: int = 0
) -> None:
    """Refuse an order past the limit at once, with an estimate of its cost."""
    limit = _limit(sizes, distinct, potts)
    highest = limit.orders[rank]
    if order <= highest:
        return
    what = ("the terms", "the gradient", "the linear response", "the three-point response")[rank]
    what += " for Potts sites" if potts else f" for interactions of {sizes[-1]} sites" * (sizes[-1] > 2)
    free = highest_order(sizes, potts=potts, rank=rank)
    duration = _duration(log10(limit.seconds) + min(order - highest, 10**6) * log10(limit.growth))
    raise TooLargeError(
        f"Deriving {what} at order {order}{' in textbook form' * distinct} would take about {duration}; "
        f"the limit is order {highest}."
        + f' Free sums (sums="free", or --sums free) reach order {free}.'
        * (free > highest)
    )


def _limit(sizes: tuple[int, ...], distinct: bool, potts: bool) -> Limit:
    if sizes[-1] not in FREE:
        raise TooLargeError(f"The expansion takes interactions of up to {max(FREE)} sites, not {sizes[-1]}.")
    return POTTS if potts else (DISTINCT if distinct else FREE)[sizes[-1]]


def _duration(log_seconds: float) -> str:
    if log_seconds > 10:
        return f"10^{log_seconds - 7.5:.0f} years"
    units = [(3.15e7, "years"), (86400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds")]
    length, name = next(unit for unit in units if 10**log_seconds >= 2 * unit[0])
    return f"{10**log_seconds / length:.0f} {name}"
