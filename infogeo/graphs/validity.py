"""The proof, by maximum flows, that edge appearances are valid.

By Edmonds' theorem they are valid if the edges within every set S of sites weigh at most |S| − 1. That
holds if and only if, for each site in turn, each edge's ρ can be split between its ends so that this site
gets nothing and every other at most 1. ``csgraph.maximum_flow`` takes only integer capacities, and could
not start each of these N flows from the one before.

``runs`` holds where each site's edge ends begin, and each end's neighbour and opposite end. ``share`` is
each end's part of ρ, and so the residual capacity towards its neighbour. ``slack`` is 1 less a site's
shares, and is negative at an excess. A proof fails once it has taken ``budget`` steps.
"""

import numpy as np

from infogeo.cache.jit import jit
from infogeo.models.validation import Array, Indices

Runs = tuple[Indices, Indices, Indices]
CAPACITY = 1 + 1e-12  # Uniform appearances add up to exactly N − 1, so rounding needs a margin.
NEGLIGIBLE = 1e-15  # The rounding error of a share.


@jit
def _rank_by_distance(runs: Runs, share: Array, slack: Array, distance: Indices, queue: Indices) -> int:
    """List the sites that can send flow to one with slack, nearest first, and return their number."""
    starts, neighbour, opposite = runs
    reached = head = 0
    for site in range(len(slack)):
        distance[site] = len(slack)
        if slack[site] > NEGLIGIBLE:
            distance[site], queue[reached] = 0, site
            reached += 1
    while head < reached:
        site = queue[head]
        head += 1
        for place in range(starts[site], starts[site + 1]):
            other = neighbour[place]
            if distance[other] == len(slack) and share[opposite[place]] > NEGLIGIBLE:
                distance[other], queue[reached] = distance[site] + 1, other
                reached += 1
    return reached


@jit
def push_excess(runs: Runs, share: Array, slack: Array, budget: int) -> bool:
    """Push flow in waves towards the nearest slack, until no site has an excess."""
    starts, neighbour, opposite = runs
    distance, queue = np.empty(len(slack), np.int64), np.empty(len(slack), np.int64)
    for _ in range(budget // len(share)):
        reached = _rank_by_distance(runs, share, slack, distance, queue)
        farthest = -1
        for site in range(len(slack)):
            if slack[site] < -NEGLIGIBLE:
                farthest = max(farthest, distance[site])
        if farthest in (-1, len(slack)):  # No excess is left, or one is cut off from all slack.
            return farthest == -1
        for site in queue[:reached][::-1]:
            for place in range(starts[site], starts[site + 1]):
                if slack[site] < 0 and distance[neighbour[place]] < distance[site]:
                    amount = min(-slack[site], share[place])
                    share[place] -= amount
                    share[opposite[place]] += amount
                    slack[site] += amount
                    slack[neighbour[place]] -= amount
    return False


@jit
def _augment(source: int, least: float, runs: Runs, share: Array, slack: Array, scratch: Indices) -> int:
    """Send an excess along the shortest augmenting paths wider than ``least``. Returns the steps."""
    starts, neighbour, opposite = runs
    queue, arrival, seen = scratch[0], scratch[1], scratch[2]
    queue[0], seen[source] = source, 1
    head, reached, steps = 0, 1, 0
    blocked = False
    while head < reached and slack[source] < -NEGLIGIBLE and not blocked:
        site = queue[head]
        head += 1
        for place in range(starts[site], starts[site + 1]):
            other = neighbour[place]
            steps += 1
            if seen[other] or share[place] <= least:
                continue
            queue[reached], arrival[other], seen[other] = other, place, 1
            reached += 1
            amount, step = min(slack[other], -slack[source]), other
            while step != source and amount > 0:
                amount, step = min(amount, share[arrival[step]]), neighbour[opposite[arrival[step]]]
            if amount > 0:
                slack[other] -= amount
                slack[source] += amount
                blocked |= slack[other] > 0
                while other != source:
                    share[arrival[other]] -= amount
                    share[opposite[arrival[other]]] += amount
                    other = neighbour[opposite[arrival[other]]]
                    steps += 1
    for head in range(reached):
        seen[queue[head]] = 0
    return steps


@jit
def empty_each_site(runs: Runs, share: Array, slack: Array, budget: int) -> bool:
    """Empty each site in turn, and then remove the site with its edges."""
    starts, neighbour, opposite = runs
    scratch = np.zeros((3, len(slack)), np.int64)
    for site in range(len(slack)):
        slack[site] -= 1
        fraction = 1 / 8  # Wide paths come first, since each narrow one costs a search of its own.
        while slack[site] < -NEGLIGIBLE:
            excess = -slack[site]
            least = max(fraction * excess, NEGLIGIBLE)
            budget -= _augment(site, least, runs, share, slack, scratch)
            if -slack[site] == excess:
                if least == NEGLIGIBLE:
                    return False
                fraction /= 8
            if budget < 0:
                return False
        scratch[2, site] = 1
        for place in range(starts[site], starts[site + 1]):
            slack[neighbour[place]] += share[opposite[place]]
    return True
