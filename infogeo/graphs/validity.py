"""The proof, by flows, that edge appearances are valid.

By Edmonds' theorem they are valid if the edges within every set S of sites weigh at most |S| − 1. That
holds if and only if, for each site in turn, the edges can be shared between their ends so that this site
bears nothing and every other at most 1.

``runs`` holds where each site's edge ends begin, and each end's neighbour and opposite end. ``share`` is
the load that each end bears, and ``room`` is what each site can still take. A proof fails once it has
taken ``budget`` steps.
"""

from __future__ import annotations

import numpy as np

from infogeo.cache.jit import jit
from infogeo.models.validation import Array, Indices

Runs = tuple[Indices, Indices, Indices]
CAPACITY = 1 + 1e-12  # Uniform appearances add up to exactly N − 1, so rounding needs room.
NEGLIGIBLE = 1e-15


@jit
def _rank_by_distance(runs: Runs, share: Array, room: Array, distance: Indices, queue: Indices) -> int:
    """List the sites that can pass load to one with room, nearest first, and return their number."""
    starts, neighbour, opposite = runs
    reached = head = 0
    for site in range(len(room)):
        distance[site] = len(room)
        if room[site] > NEGLIGIBLE:
            distance[site], queue[reached] = 0, site
            reached += 1
    while head < reached:
        site = queue[head]
        head += 1
        for place in range(starts[site], starts[site + 1]):
            other = neighbour[place]
            if distance[other] == len(room) and share[opposite[place]] > NEGLIGIBLE:
                distance[other], queue[reached] = distance[site] + 1, other
                reached += 1
    return reached


@jit
def spread(runs: Runs, share: Array, room: Array, budget: int) -> bool:
    """Move load until no site bears too much, by pushing it in waves towards the nearest room."""
    starts, neighbour, opposite = runs
    distance, queue = np.empty(len(room), np.int64), np.empty(len(room), np.int64)
    for _ in range(budget // len(share)):
        reached = _rank_by_distance(runs, share, room, distance, queue)
        overloaded = False
        for site in range(len(room)):
            if room[site] < -NEGLIGIBLE:
                if distance[site] == len(room):
                    return False
                overloaded = True
        if not overloaded:
            return True
        for site in queue[:reached][::-1]:
            for place in range(starts[site], starts[site + 1]):
                if room[site] < 0 and distance[neighbour[place]] < distance[site]:
                    amount = min(-room[site], share[place])
                    share[place] -= amount
                    share[opposite[place]] += amount
                    room[site] += amount
                    room[neighbour[place]] -= amount
    return False


@jit
def _shed(source: int, least: float, runs: Runs, share: Array, room: Array, scratch: Indices) -> int:
    """Move an overload to the nearest room, by ends that bear more than ``least``. Returns the steps."""
    starts, neighbour, opposite = runs
    queue, arrival, seen = scratch[0], scratch[1], scratch[2]
    queue[0], seen[source] = source, 1
    head, reached, steps = 0, 1, 0
    blocked = False
    while head < reached and room[source] < -NEGLIGIBLE and not blocked:
        site = queue[head]
        head += 1
        for place in range(starts[site], starts[site + 1]):
            other = neighbour[place]
            steps += 1
            if seen[other] or share[place] <= least:
                continue
            queue[reached], arrival[other], seen[other] = other, place, 1
            reached += 1
            amount, step = min(room[other], -room[source]), other
            while step != source and amount > 0:
                amount, step = min(amount, share[arrival[step]]), neighbour[opposite[arrival[step]]]
            if amount > 0:
                room[other] -= amount
                room[source] += amount
                blocked |= room[other] > 0
                while other != source:
                    share[arrival[other]] -= amount
                    share[opposite[arrival[other]]] += amount
                    other = neighbour[opposite[arrival[other]]]
                    steps += 1
    for head in range(reached):
        seen[queue[head]] = 0
    return steps


@jit
def free_each_site(runs: Runs, share: Array, room: Array, budget: int) -> bool:
    """Take all load off each site in turn, and then remove the site with its edges."""
    starts, neighbour, opposite = runs
    scratch = np.zeros((3, len(room)), np.int64)
    for site in range(len(room)):
        room[site] -= 1
        fraction = 1 / 8  # Wide paths come first, since each narrow one costs a search of its own.
        while room[site] < -NEGLIGIBLE:
            overload = -room[site]
            least = max(fraction * overload, NEGLIGIBLE)
            budget -= _shed(site, least, runs, share, room, scratch)
            if -room[site] == overload:
                if least == NEGLIGIBLE:
                    return False
                fraction /= 8
            if budget < 0:
                return False
        scratch[2, site] = 1
        for place in range(starts[site], starts[site + 1]):
            room[neighbour[place]] += share[opposite[place]]
    return True
