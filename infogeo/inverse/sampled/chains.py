"""Groups of Gibbs chains, run on all cores, with parallel tempering on demand."""

from __future__ import annotations

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infogeo.inverse.sampled import loops
from infogeo.inverse.sampled.units import Energy, Units
from infogeo.inverse.sites.base import States
from infogeo.memory import require_memory
from infogeo.models.validation import Array, Indices
from infogeo.progress import track
from infogeo.sampling.gibbs_loops import half_logit_table

GROUPS = 8  # Their scatter gives the noise. The number is fixed, so that the machine's cores do not matter.
GAP = 2  # Sweeps between records. At weak coupling one is enough.
PIECE = 1e8  # The work between two looks for Ctrl-C, which compiled loops cannot hear: tenths of a second.
SMALL_JOB = 1e5  # Work below which threads cost more than they gain.
RUNG_SPACING = 1.0  # In standard deviations of the log-weight, which has about half of all swaps accepted.
MAX_RUNGS = 48


class Tally(NamedTuple):
    """For each group of chains, the sums of x xᵀ and the histogram of activity over ``records`` states."""

    counts: NDArray[np.int32]
    activity: Indices
    records: int

    @property
    def products(self) -> Array:
        """⟨x xᵀ⟩ over all the groups."""
        return self.counts.sum(axis=0, dtype=np.float64) / (self.records * len(self.counts))

    def plus(self, other: Tally) -> Tally:
        return Tally(self.counts + other.counts, self.activity + other.activity, self.records + other.records)


def require_chain_memory(width: int) -> None:
    """Refuse more units than there is memory for: three tallies at once, and the model in its forms."""
    job = f"Testing a model of {width:,} spins or states against its data"
    require_memory((12 * GROUPS + 70) * width**2, job, "A named formula, such as Plefka(1), fits without it.")


def sweep_work(units: Units) -> float:
    """The work of one sweep. A unit that changes costs a row of additions, of which 50 count as an update."""
    width, changing = len(units.means), 2 * units.means @ (1 - units.means)
    return float(units.sites.unit_work * width + changing * (5 + width / 50))


class UnitChains:
    """Chains from the rows of ``starts``, whose number is a multiple of ``GROUPS``.

    ``work`` counts what they have done, in updates of a spin that does not change. It stands in for time
    wherever a result must not depend on the machine.
    """

    def __init__(self, units: Units, starts: States, random: np.random.Generator) -> None:
        require_chain_memory(len(units.means))
        self.units, self.random, self.work, self.gap = units, random, 0.0, GAP
        self.states, self.betas = np.array(starts[:, None], np.int8, order="C"), np.ones(1)
        self._counters = random.integers(2**64, size=len(starts), dtype=np.uint64)
        self._logits, self._spread = 2 * half_logit_table(), np.zeros(1)
        self._sweep_work, self._resting = sweep_work(units), units.sites.unit_states(units.sites.resting)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def rows(self) -> States:
        """The present state of each chain."""
        return self.states[:, 0]

    @property
    def is_tempered(self) -> bool:
        return len(self.betas) > 1

    def work_for(self, records: float) -> float:
        """The work of so many records from each chain."""
        return records * self.gap * self._sweep_work * len(self) * (2 * len(self.betas) - 1)

    def run(self, energy: Energy, records: int) -> Tally:
        """Take ``records`` states from each chain."""
        width, size, share = len(energy.biases), self.states.shape[2], len(self) // GROUPS
        counts, activity = np.zeros((GROUPS, width, width), np.int32), np.zeros((GROUPS, size + 1), np.int64)
        energies = np.zeros((GROUPS, len(self.betas), 2))
        model = [np.ascontiguousarray(part, np.float32) for part in energy]
        workers = min(GROUPS, os.cpu_count() or 1) if self.work_for(records) > SMALL_JOB else 1

        def advance(worker: int, length: int) -> None:
            for group in range(worker, GROUPS, workers):
                own = slice(group * share, (group + 1) * share)
                chains = (self.betas, self.states[own], self._counters[own], length, self.gap)
                tallies = (counts[group], activity[group], self._resting, energies[group])
                loops.advance(*model, self.units.sites.unit_starts, self._logits, *chains, *tallies)

        piece = math.ceil(PIECE / self.work_for(1))
        with ThreadPoolExecutor(GROUPS) as pool:
            for done in track(range(0, records, piece), "Sampling"):
                length = min(piece, records - done)
                others = [pool.submit(advance, worker, length) for worker in range(1, workers)]
                advance(0, length)
                for other in others:
                    other.result()
        self.work += self.work_for(records)
        mean, square = energies.sum(axis=0).T / (records * len(self))
        self._spread = np.sqrt(np.maximum(square - mean**2, 0))
        return Tally(counts, activity, records * share)

    def temper(self, energy: Energy) -> None:
        """Give each chain a ladder of temperatures, or space its rungs afresh.

        The ladder ends where naive mean field has a single minimum, so that every phase melts there.
        """
        centred = self.units.sites.zero_sum(energy.weights) * self.units.sites.unit_variance
        hottest = min(0.8, 1 / max(np.linalg.eigvalsh(centred)[-1], 1e-9))
        self._set_ladder(np.geomspace(1, hottest, max(8, len(self.betas))))
        self.run(energy, 8)
        self.run(energy, 8)
        steps = -np.diff(self.betas) * (self._spread[1:] + self._spread[:-1]) / 2
        lengths = np.append(0, np.cumsum(steps + 1e-9))
        rungs = int(np.clip(1 + math.ceil(lengths[-1] / RUNG_SPACING), 2, MAX_RUNGS))
        self._set_ladder(np.interp(np.linspace(0, lengths[-1], rungs), lengths, self.betas))

    def _set_ladder(self, betas: Array) -> None:
        nearest = np.abs(betas[:, None] - self.betas).argmin(axis=1)
        self.states, self.betas = np.ascontiguousarray(self.states[:, nearest]), betas
