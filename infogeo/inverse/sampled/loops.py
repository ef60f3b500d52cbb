"""Compiled Gibbs sweeps over 0/1 units, with parallel tempering.

Each chain keeps the local field of every unit, and adds a row of W when a unit changes. Rare spikes
therefore cost little more than their random numbers. Each chain also has a generator of its own, so the
results do not depend on how the chains are shared among threads.
"""

import math

import numpy as np
from numpy.typing import NDArray

from infogeo.cache.jit import jit
from infogeo.inverse.sites.base import States
from infogeo.models.validation import Array, Indices
from infogeo.sampling.gibbs_loops import BITS

Singles = NDArray[np.float32]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX, _MIX_AGAIN = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
REFRESH = 256  # Sweeps after which the local fields are summed afresh, before rounding adds up.


@jit(inline="always")
def _bits(counter: np.uint64) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014). The counter advances by ``_GOLDEN``."""
    bits = (counter ^ (counter >> np.uint64(30))) * _MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_AGAIN
    return bits ^ (bits >> np.uint64(31))


@jit(inline="always")
def _uniform(bits: np.uint64) -> float:
    return (np.int64(bits >> np.uint64(11)) + 0.5) * 2.0**-53


@jit(_nrt=False, inline="always")
def _add_row(local: Singles, weights: Singles, unit: int, sign: np.float32) -> None:
    for other in range(len(local)):
        local[other] += sign * weights[unit, other]


@jit(_nrt=False, fastmath={"contract"})
def _sweep_spins(
    weights: Singles, state: States, local: Singles, logits: Array, beta: float, counter: np.uint64
) -> float:
    """The change in the log-weight. As in ``sweep_spins``, a table nearly always settles a draw."""
    gain = 0.0
    for site in range(len(state)):
        counter += _GOLDEN
        bits, field = _bits(counter), beta * local[site]
        cell = bits >> np.uint64(64 - BITS)
        on = field > logits[cell]
        if on != (field > logits[cell + np.uint64(1)]):
            on = _uniform(bits) * (1 + math.exp(-field)) < 1
        if on != state[site]:
            sign = np.float32(2 * on - 1)
            state[site] = on
            gain += sign * local[site]
            _add_row(local, weights, site, sign)
    return gain


@jit(_nrt=False, fastmath={"contract"})
def _sweep_potts(
    weights: Singles,
    state: States,
    local: Singles,
    starts: Indices,
    sums: Array,
    beta: float,
    counter: np.uint64,
) -> float:
    gain = 0.0
    for site in range(len(state)):
        counter += _GOLDEN
        start, count = starts[site], starts[site + 1] - starts[site]
        top, total = local[start], 0.0
        for value in range(1, count):
            top = max(top, local[start + value])
        for value in range(count):
            total += math.exp(np.float32(beta * (local[start + value] - top)))
            sums[value] = total
        goal, chosen = total * _uniform(_bits(counter)), 0
        while chosen < count - 1 and sums[chosen] < goal:
            chosen += 1
        if chosen != state[site]:
            new, old = start + chosen, start + state[site]
            state[site] = chosen
            gain += local[new] - local[old]
            for other in range(len(local)):
                local[other] += weights[new, other] - weights[old, other]
    return gain


@jit(_nrt=False)
def _units(state: States, starts: Indices, units: Indices) -> int:
    """List the units that are on, and count them. ``starts`` is empty for spins."""
    count = 0
    for site in range(len(state)):
        units[count] = starts[site] + state[site] if len(starts) else site
        count += len(starts) > 0 or state[site] > 0
    return count


@jit(_nrt=False)
def _count_pairs(words: NDArray[np.uint64], counts: NDArray[np.int32]) -> None:
    """Add x xᵀ for up to 64 records, of which each unit's word holds a bit each, and clear the words."""
    for unit in range(len(words)):
        word, row = words[unit], counts[unit]
        if word:
            for other in range(len(words)):
                # The compiler knows this way of counting bits, and makes it one instruction.
                bits = word & words[other]
                bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
                pairs = np.uint64(0x3333333333333333)
                bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
                bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                row[other] += np.int32((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
    for unit in range(len(words)):
        words[unit] = 0


@jit(fastmath={"contract"})
def advance(
    biases: Singles,
    weights: Singles,
    starts: Indices,
    logits: Array,
    betas: Array,
    states: States,
    counters: NDArray[np.uint64],
    records: int,
    gap: int,
    counts: NDArray[np.int32],
    activity: Indices,
    resting: States,
    energies: Array,
) -> None:
    """Run ``states[chain, rung, site]`` for ``records`` times ``gap`` sweeps. Rung 0 has β = 1.

    At each record, ``counts`` gains x xᵀ of rung 0, and ``activity`` a count at the number of its sites that
    differ from ``resting``. ``energies[rung]`` gains that rung's log-weight and its square.
    """
    rungs, size, width = len(betas), states.shape[2], len(biases)
    local, levels = np.empty((rungs, width), np.float32), np.empty(rungs)
    units, sums = np.empty(size + 1, np.int64), np.empty(width)
    words, recorded = np.zeros(width, np.uint64), 0
    for chain in range(len(states)):
        own, held, counter = states[chain].copy(), np.arange(rungs), counters[chain]
        for sweep in range(records * gap):
            for rung in range(rungs):
                replica = held[rung]
                state, fields = own[replica], local[replica]
                if sweep % REFRESH == 0:
                    count = _units(state, starts, units)
                    for unit in range(width):
                        fields[unit] = biases[unit]
                    for place in range(count):
                        _add_row(fields, weights, units[place], np.float32(1))
                    levels[replica] = 0.0
                    for place in range(count):
                        levels[replica] += (fields[units[place]] + biases[units[place]]) / 2
                if len(starts):
                    levels[replica] += _sweep_potts(
                        weights, state, fields, starts, sums, betas[rung], counter
                    )
                else:
                    levels[replica] += _sweep_spins(weights, state, fields, logits, betas[rung], counter)
                counter += np.uint64(size) * _GOLDEN
            # Even and odd pairs swap in turn, which moves a replica along the ladder without diffusing.
            for rung in range(sweep % 2, rungs - 1, 2):
                counter += _GOLDEN
                gain = (betas[rung] - betas[rung + 1]) * (levels[held[rung + 1]] - levels[held[rung]])
                if _uniform(_bits(counter)) < math.exp(min(gain, 0.0)):
                    held[rung], held[rung + 1] = held[rung + 1], held[rung]
            if sweep % gap == gap - 1:
                state = own[held[0]]
                count, differing = _units(state, starts, units), 0
                for site in range(size):
                    differing += state[site] != resting[site]
                activity[differing] += 1
                for place in range(count):
                    words[units[place]] |= np.uint64(1) << np.uint64(recorded % 64)
                recorded += 1
                if recorded % 64 == 0:
                    _count_pairs(words, counts)
                for rung in range(rungs):
                    energies[rung, 0] += levels[held[rung]]
                    energies[rung, 1] += levels[held[rung]] ** 2
        for rung in range(rungs):
            for site in range(size):
                states[chain, rung, site] = own[held[rung], site]
        counters[chain] = counter
    _count_pairs(words, counts)
