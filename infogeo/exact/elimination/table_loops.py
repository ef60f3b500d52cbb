"""Compiled loops that pass tables along a bucket tree.

The table of a step has the eliminated site as its slowest axis, and then the sites of its message.
``values`` holds every factor's table and every message, at ``tree.offsets``. Weights stay logarithms until
they are normalised, so nothing overflows or underflows.
"""

import math
from typing import NamedTuple

import numpy as np

from infogeo.cache.jit import jit
from infogeo.exact.elimination.graph_loops import BucketTree
from infogeo.models.validation import Array, Indices

# These loops allocate nothing. Counting references to their arrays would triple the time on a chain.
_loop = jit(_nrt=False)
Layout = tuple[Indices, Indices, Indices, Indices]  # The states, starts, sites and offsets of factors.


class Scratch(NamedTuple):
    """Room for the largest step's table and for a place for each entry; and a zero for each site."""

    table: Array
    places: Indices
    strides: Indices


@_loop
def _message(tree: BucketTree, step: int) -> tuple[int, int, int]:
    """The factor that a step sends, where its table starts, and its length."""
    message = len(tree.after) - len(tree.order) + step
    return message, tree.offsets[message], tree.offsets[message + 1] - tree.offsets[message]


@_loop
def _locate(tree: BucketTree, step: int, factor: int, scratch: Scratch) -> int:
    """For each entry of a step's table, find the matching entry of a factor. Returns how many there are."""
    places, strides, stride = scratch.places, scratch.strides, 1
    for place in range(tree.starts[factor + 1] - 1, tree.starts[factor] - 1, -1):
        strides[tree.sites[place]] = stride
        stride *= tree.states[tree.sites[place]]
    message = _message(tree, step)[0]
    places[0], length = 0, 1
    for place in range(tree.starts[message + 1] - 1, tree.starts[message] - 2, -1):
        site = tree.sites[place] if place >= tree.starts[message] else tree.order[step]
        for state in range(1, tree.states[site]):
            later, shift = places[state * length :], state * strides[site]
            for entry in range(length):
                later[entry] = places[entry] + shift
        length *= tree.states[site]
        strides[site] = 0
    return length


@_loop
def _gather(tree: BucketTree, step: int, values: Array, scratch: Scratch) -> None:
    """Add up the log-weights that a step takes in."""
    table, places, factor = scratch.table, scratch.places, tree.head[step]
    for entry in range(tree.states[tree.order[step]] * _message(tree, step)[2]):
        table[entry] = 0.0
    while factor >= 0:
        source = values[tree.offsets[factor] :]
        for entry in range(_locate(tree, step, factor, scratch)):
            table[entry] += source[places[entry]]
        factor = tree.after[factor]


@_loop
def _scatter(tree: BucketTree, step: int, factor: int, table: Array, values: Array, scratch: Scratch) -> None:
    """Replace a factor's values by the sum of a step's table over all other sites."""
    target, places = values[tree.offsets[factor] : tree.offsets[factor + 1]], scratch.places
    for entry in range(len(target)):
        target[entry] = 0.0
    for entry in range(_locate(tree, step, factor, scratch)):
        target[places[entry]] += table[entry]


@jit(_nrt=False, inline="always")
def _exponentiate(column: Array, entry: int, length: int, states: int) -> tuple[float, float]:
    """Turn one site's log-weights, ``length`` apart, into weights. Returns their log unit and their sum."""
    if states == 2:
        low, high = column[entry], column[entry + length]
        ratio = math.exp(-abs(high - low)) if high != low else 1.0
        column[entry], column[entry + length] = (ratio, 1.0) if high > low else (1.0, ratio)
        return max(low, high), 1.0 + ratio
    top, total = -np.inf, 0.0
    for state in range(states):
        top = max(top, column[entry + state * length])
    for state in range(states):
        place = entry + state * length
        column[place] = math.exp(column[place] - top) if column[place] != top else 1.0
        total += column[place]
    return top, total


@_loop
def collect(tree: BucketTree, values: Array, scratch: Scratch, tops: Array, begin: int, end: int) -> None:
    """Take the steps from ``begin`` to ``end``, each summing out a site.

    Each message is shifted to a top of 0. The shifts, ``tops``, add up to ln Z.
    """
    table = scratch.table
    for step in range(begin, end):
        _gather(tree, step, values, scratch)
        _, start, length = _message(tree, step)
        message, states, top = values[start:], tree.states[tree.order[step]], -np.inf
        for entry in range(length):
            unit, total = _exponentiate(table, entry, length, states)
            message[entry] = unit + math.log(total)
            top = max(top, message[entry])
        tops[step] = top
        if top == -np.inf:
            return
        for entry in range(length):
            message[entry] -= top


@_loop
def distribute(
    tree: BucketTree, values: Array, scratch: Scratch, conditionals: Array, begin: int, end: int
) -> None:
    """After ``collect``, replace what these steps took in by the marginal of its sites, going backwards.

    Unless ``conditionals`` is empty, it receives each step's P(site | its message's sites), last step first.
    """
    table, kept = scratch.table, 0
    for step in range(end - 1, begin - 1, -1):
        _gather(tree, step, values, scratch)
        message, start, length = _message(tree, step)
        states = tree.states[tree.order[step]]
        if tree.starts[message] == tree.starts[message + 1]:
            values[start] = 1.0
        for entry in range(length):
            share = 1.0 / _exponentiate(table, entry, length, states)[1]
            for state in range(states):
                place = entry + state * length
                if len(conditionals):
                    conditionals[kept + place] = table[place] * share
                table[place] *= share * values[start + entry]
        kept += states * length
        factor = tree.head[step]
        while factor >= 0:
            _scatter(tree, step, factor, table, values, scratch)
            factor = tree.after[factor]


@_loop
def joint_with(
    tree: BucketTree,
    first: int,
    state: int,
    conditionals: Array,
    begins: Indices,
    parents: Indices,
    path: Indices,
    values: Array,
    scratch: Scratch,
    weighted: Array,
) -> None:
    """Put P(x_j, A) in the field of each site j eliminated after step ``first``; A is its site's ``state``.

    Going up from that step, each message becomes P(A | its sites). Coming down, it becomes P(its sites)
    on that path, and P(its sites, A) elsewhere. ``path`` is all −1 before and after. Sites in other
    components get zeros.
    """
    table, places = scratch.table, scratch.places
    _, start, length = _message(tree, first)
    for entry in range(length):
        values[start + entry] = conditionals[begins[first] + state * length + entry]
    root = first
    while parents[root] >= 0:
        below, root = _message(tree, root), parents[root]
        path[root] = below[0]
        _locate(tree, root, below[0], scratch)
        _, start, length = _message(tree, root)
        source, target = values[below[1] :], values[start:]
        for entry in range(length):
            target[entry] = 0.0
        for shift in range(0, tree.states[tree.order[root]] * length, length):
            given, where = conditionals[begins[root] + shift :], places[shift:]
            for entry in range(length):
                target[entry] += given[entry] * source[where[entry]]
    for step in range(len(tree.order) - 1, first, -1):
        _, start, length = _message(tree, step)
        if parents[step] < 0:
            values[start] = step == root
        source, joint = values[start:], table
        for shift in range(0, tree.states[tree.order[step]] * length, length):
            given, target = conditionals[begins[step] + shift :], table[shift:]
            for entry in range(length):
                target[entry] = given[entry] * source[entry]
        if path[step] >= 0:
            source, joint = values[tree.offsets[path[step]] :], weighted
            for entry in range(_locate(tree, step, path[step], scratch)):
                weighted[entry] = table[entry] * source[places[entry]]
        site, factor = tree.order[step], tree.head[step]
        for value in range(tree.states[site]):
            part, total = joint[value * length :], 0.0
            for entry in range(length):
                total += part[entry]
            values[tree.offsets[site] + value] = total
        # The list starts with the latest message.
        while factor > _message(tree, first)[0]:
            _scatter(tree, step, factor, table if factor == path[step] else joint, values, scratch)
            factor = tree.after[factor]
        path[step] = -1


@_loop
def descend(tree: BucketTree, values: Array, uniforms: Array, draws: Indices, weights: Array) -> None:
    """After ``collect``, draw each site given those eliminated later: one draw for each row of uniforms."""
    layout = tree.states, tree.starts, tree.sites, tree.offsets
    for row in range(len(draws)):
        draw = draws[row]
        for step in range(len(tree.order) - 1, -1, -1):
            site, factor = tree.order[step], tree.head[step]
            draw[site] = 0
            for state in range(tree.states[site]):
                weights[state] = 0.0
            while factor >= 0:
                add_log_weights(layout, values, factor, site, draw, weights)
                factor = tree.after[factor]
            draw[site] = pick(weights, tree.states[site], uniforms[row, step])


@jit(_nrt=False, inline="always")
def add_log_weights(
    layout: Layout, values: Array, factor: int, site: int, draw: Indices, weights: Array
) -> None:
    """Add what a factor gives each state of one site, with the others as in ``draw``. That site's is 0."""
    states, starts, sites, offsets = layout
    entry, stride, own = offsets[factor], 1, 0
    for place in range(starts[factor + 1] - 1, starts[factor] - 1, -1):
        other = sites[place]
        own = stride if other == site else own
        entry += stride * draw[other]
        stride *= states[other]
    for state in range(states[site]):
        weights[state] += values[entry + state * own]


@_loop
def pick(weights: Array, states: int, uniform: float) -> int:
    """The state on which a uniform number in [0, 1) falls, given log-weights. They are overwritten."""
    goal = uniform * _exponentiate(weights, 0, 1, states)[1]
    chosen, total = 0, 0.0
    for state in range(states - 1):
        total += weights[state]
        chosen += total <= goal
    return chosen
