"""The highest orders that are derived, and what going past them would cost."""

from math import log10

from infogeo.errors import TooLargeError

# For the largest interaction size: the highest order, its rough seconds, and the growth per order.
Limit = tuple[int, float, float]
FREE: dict[int, Limit] = {2: (14, 60, 4.5), 3: (6, 30, 15), 4: (5, 90, 50), 5: (4, 20, 150), 6: (4, 120, 400)}
DISTINCT: dict[int, Limit] = {2: (10, 10, 7), 3: (5, 20, 30), 4: (4, 60, 200), 5: (3, 5, 1000), 6: (3, 60, 5000)}
POTTS: Limit = (6, 20, 15)
# Each derivative multiplies the work by the number of vertices, which costs about this many orders.
ORDERS_LOST = (0, 2, 4, 6)


def highest_order(sizes: tuple[int, ...], *, distinct: bool = False, potts: bool = False, rank: int = 0) -> int:
    """The limit for formulas with these interaction sizes, or for their derivatives of a given rank."""
    highest = _limit(sizes, distinct, potts)[0]
    if potts or sizes[-1] > 2:
        return min(highest, max(4, highest - max(0, rank - potts))) if sizes[-1] < 5 else highest - (rank > 1)
    return min(highest, FREE[2][0] - ORDERS_LOST[rank])


def require_order(
    order: int, sizes: tuple[int, ...], *, distinct: bool = False, potts: bool = False, rank: int = 0
) -> None:
    """Refuse an order past the limit at once, with an estimate of its cost."""
    highest = highest_order(sizes, distinct=distinct, potts=potts, rank=rank)
    if order <= highest:
        return
    _, seconds, growth = _limit(sizes, distinct, potts)
    what = "Potts sites" if potts else f"interactions of {sizes[-1]} sites" if sizes[-1] > 2 else "pair couplings"
    form = ", in textbook form," if distinct else f", differentiated {rank} times," if rank > 1 else ", with its gradient," if rank else ""
    free = highest_order(sizes, potts=potts, rank=rank)
    remedy = f' Free sums (sums="free", or --sums free) reach order {free}.' if free > highest else ""
    duration = _duration(log10(seconds) + min(order - highest, 10**6) * log10(growth))
    raise TooLargeError(
        f"Order {order} for {what}{form} would take about {duration} to derive; the limit is order {highest}.{remedy}"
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
