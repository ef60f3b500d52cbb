"""Compiled Gibbs sweeps over many chains at once."""

import math

import numpy as np

from infogeo.cache.jit import jit
from infogeo.exact.elimination.table_loops import Layout, add_log_weights, pick
from infogeo.models.validation import Array, Indices

CHAINS = 32  # Enough to fill the vector registers, and to estimate R̂ from their scatter.
BITS = 10  # The table then fits the fastest cache, and settles all but one draw in 1024.
CELLS = 1 << BITS


def half_logit_table() -> Array:
    """The field at which P(+1) is k / CELLS, for k from 0 to CELLS."""
    return np.concatenate([[-np.inf], np.arctanh(np.arange(1, CELLS) * 2 / CELLS - 1), [np.inf]])


@jit(fastmath={"contract"})
def sweep_spins(
    starts: Indices,
    neighbours: Indices,
    couplings: Array,
    fields: Array,
    spins: Indices,
    half_logits: Array,
    sweeps: int,
    random: np.random.Generator,
    energies: Array,
) -> None:
    """Update ``spins[site, chain]`` in order. ``energies`` gains the last sweep's sum of spin times field.

    A site's neighbours and couplings come in rows of four, from row ``starts[site]``, padded with zeros.
    A spin turns up if its field exceeds the half-logit of a uniform number. The number's first bits and a
    table nearly always settle that, so the rest of it, and the logarithm, are seldom needed.
    """
    # Given a constant here, the compiler would unroll the loops over chains and not vectorise them.
    chains = spins.shape[1]
    local, cells = np.empty(chains), np.empty(chains, dtype=np.uint16)
    for sweep in range(sweeps):
        for site in range(len(fields)):
            field = fields[site]
            for chain in range(chains):
                local[chain] = field
            for row in range(starts[site], starts[site + 1]):
                a, b, c, d = couplings[row, 0], couplings[row, 1], couplings[row, 2], couplings[row, 3]
                i, j, k, n = neighbours[row, 0], neighbours[row, 1], neighbours[row, 2], neighbours[row, 3]
                for chain in range(chains):
                    local[chain] += (
                        a * spins[i, chain] + b * spins[j, chain] + c * spins[k, chain] + d * spins[n, chain]
                    )
            for chain in range(0, chains, 4):
                bits = int(random.random() * CELLS**4)
                for part in range(4):
                    cells[np.uint64(chain + part)] = (bits >> BITS * part) & (CELLS - 1)
            for chain in range(chains):
                field, cell = local[chain], cells[chain]
                up = field > half_logits[cell]
                if up != (field > half_logits[np.uint64(cell + 1)]):
                    uniform = (cell + random.random()) / CELLS
                    up = 2 * field > math.log(uniform / (1 - uniform))
                spins[site, chain] = 2 * up - 1
            if sweep == sweeps - 1:
                for chain in range(chains):
                    energies[chain] += local[chain] * spins[site, chain]


@jit
def sweep_factors(
    layout: Layout,
    tables: Array,
    member_starts: Indices,
    memberships: Indices,
    draws: Indices,
    weights: Array,
    sweeps: int,
    random: np.random.Generator,
    energies: Array,
) -> None:
    """Update ``draws[chain, site]`` in order. ``energies`` gets the last sweep's chosen log-weights."""
    states, logs = layout[0], np.empty_like(weights)
    for chain in range(CHAINS):
        draw = draws[chain]
        for _ in range(sweeps):
            energies[chain] = 0.0
            for site in range(len(states)):
                draw[site] = 0
                for state in range(states[site]):
                    logs[state] = 0.0
                for member in range(member_starts[site], member_starts[site + 1]):
                    add_log_weights(layout, tables, memberships[member], site, draw, logs)
                for state in range(states[site]):
                    weights[state] = logs[state]
                draw[site] = pick(weights, states[site], random.random())
                energies[chain] += logs[draw[site]]
