"""A model's moments from fresh chains, half of which start far from the data.

Chains that start in the data stay near it for a long time even in a model that is nothing like it. So the
moments count only once the two halves agree. Where they do not, parallel tempering weighs their phases.
"""

from dataclasses import dataclass

import numpy as np

from infogeo.inverse.problem import TYPICAL_ROWS
from infogeo.inverse.sampled.chains import GROUPS, Tally, UnitChains
from infogeo.inverse.sampled.units import Energy, Units
from infogeo.inverse.sites.base import States
from infogeo.models.validation import Array
from infogeo.progress import Task

CHAINS, FEW_CHAINS, WIDE = TYPICAL_ROWS, 64, 500  # Models of more than ``WIDE`` units get the few.
WARM_UP = 16  # Records.
# In standard errors of the data: the noise at which the moments count as known, the largest sum of error and
# noise that passes, and the noise at which a model that has not passed has failed.
PRECISE, AGREED, FINAL = 0.5, 1.2, 0.3
FIRST_ROUND = 64  # Records from each chain, at most.
SLOW = 250  # The correlation time, in records, from which a ladder of temperatures is worth its cost.


@dataclass(frozen=True, eq=False)
class Trial:
    """What the chains found of the model ``energy``.

    ``errors`` are the root mean squares of model less target, over the means and over the covariances, in
    standard errors of the data. ``noise`` is the larger part of those that the chains' own scatter explains.
    """

    energy: Energy
    chains: UnitChains
    tally: Tally
    errors: Array
    noise: float
    tempered: bool

    @property
    def error(self) -> float:
        return float(self.errors.max())

    @property
    def is_slow(self) -> bool:
        """Whether the chains should be tempered."""
        correlation_time = self.noise**2 * GROUPS * self.tally.records / self.chains.units.count
        return not self.tempered and self.noise > PRECISE and correlation_time > SLOW

    @property
    def agrees(self) -> bool:
        """Whether the model has been shown to have the data's moments."""
        return self.noise <= PRECISE and self.error + self.noise <= AGREED

    @property
    def is_decided(self) -> bool:
        """Chains that are stuck apart decide nothing, however large the error of their average."""
        failed = self.error > AGREED + 2.5 * self.noise and not self.is_slow
        return self.agrees or self.noise <= FINAL or failed


def fresh_chains(units: Units, typical: States | None, random: np.random.Generator) -> UnitChains:
    """Four groups from the data. The others are at random, opposite to the data, and in uniform states.

    Without ``typical`` rows, imitations of the data stand in for them.
    """
    count = CHAINS if len(units.means) <= WIDE else FEW_CHAINS
    rows = units.imitations(count, random) if typical is None else units.sites.unit_states(typical)
    starts = rows[:count].reshape(GROUPS, count // GROUPS, -1).astype(int)
    states, each = units.sites.states, (count // GROUPS, 1)
    starts[-4] = random.integers(states, size=starts[0].shape)
    starts[-3] += 1 + random.integers(2**16, size=each) % np.maximum(states - 1, 1)
    starts[-2] = units.commonest + 1 + random.integers(2**16, size=each) % np.maximum(states - 1, 1)
    starts[-1] = random.integers(states.max(), size=each) + units.sites.unit_states(units.sites.lowest)
    return UnitChains(units, (starts % states).reshape(count, -1).astype(np.int8), random)


def run_trial(
    chains: UnitChains, energy: Energy, targets: Array, work: float, *, least: int = 0, temper: bool = True
) -> Trial:
    """Double the run until it is decided and has at least ``least`` states, or ``work`` is spent.

    Each round is the warm-up of those after the next. Chains that stay apart are tempered, or else given up.
    """
    limit = chains.work + work
    wanted = max(least, 2 * chains.units.count / PRECISE**2) / len(chains)
    records = int(np.clip(wanted / 3, WARM_UP / 2, FIRST_ROUND))
    with Task("Testing the model on fresh chains") as task:
        chains.run(energy, WARM_UP)
        latest = chains.run(energy, records)
        while True:
            records *= 2
            earlier, latest = latest, chains.run(energy, records)
            trial = judged(energy, chains, earlier.plus(latest), targets)
            task.update(status=f"error {trial.error:.2g} ± {trial.noise:.1g}")
            done = trial.is_decided and GROUPS * trial.tally.records >= least
            if done or chains.work + chains.work_for(2 * records) > limit or (trial.is_slow and not temper):
                return trial
            if trial.is_slow and records >= SLOW:
                chains.temper(energy)
                return run_trial(chains, energy, targets, limit - chains.work, least=least)


def judged(energy: Energy, chains: UnitChains, tally: Tally, targets: Array) -> Trial:
    """The error of a tally, and its noise from the scatter between its groups."""
    units, products = chains.units, tally.products
    mean = units.centred(products)
    scatter = [units.errors(units.centred(counts / tally.records) - mean) for counts in tally.counts]
    noise = float(np.sqrt(np.mean(np.square(scatter), axis=0) / (GROUPS - 1)).max())
    errors = units.errors(units.listed(*units.model_moments(products)) - targets)
    return Trial(energy, chains, tally, errors, noise, chains.is_tempered)
