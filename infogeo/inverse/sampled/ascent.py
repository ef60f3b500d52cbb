"""Maximum likelihood by stochastic ascent along the natural gradient.

Persistent chains estimate the gradient, which is the data's moments less the model's. The steps come in
stages. Each stage averages its iterates (Polyak and Juditsky 1992), and the next has longer batches if noise
is what remains. The running chains look better than the model is, since the steps chase their noise, so only
a trial on fresh chains ends the search.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infogeo.inverse.prior import TYPICAL_COUPLING, Prior
from infogeo.inverse.problem import typical_rows
from infogeo.inverse.sampled.chains import GAP, UnitChains, sweep_work
from infogeo.inverse.sampled.metric import Metric, estimate_metric
from infogeo.inverse.sampled.trial import Trial, fresh_chains, judged, run_trial
from infogeo.inverse.sampled.units import Energy, Units
from infogeo.inverse.sites.base import States
from infogeo.models.data.samples import Samples
from infogeo.models.validation import Array
from infogeo.progress import Task

STEPS, UNAVERAGED = 60, 15  # In a stage.
# Shares of a whole natural-gradient step in the stiffest direction. Noisy iterates bias their own average,
# in proportion to the rate, so the rate falls once the error is mostly noise.
FIRST_RATE, LAST_RATE, LEAST_RATE = 0.4, 0.15, 0.02
LONGEST_STEP = 0.3  # In the Fisher metric: the root of twice the divergence that one step may make.
READY_ERROR, READY_NOISE = 0.8, 0.5  # What the running chains must show before a trial is worth its cost.
FAR = 5.0  # From this error on the model is still changing, and its metric with it.
# The fewest and the most states for one step, which takes a thirtieth of the data's.
FIRST_BATCH = (1000, 10_000)
TRAVELLING_RECORDS = 16  # Far from the data, short batches waste less and their noise does no harm.
IMITATED_VALUES = 2_000_000  # More rows give a better metric, and take longer to draw.
SLOW_STAGES = 2  # Chains are tempered after being slow for so long. A passing phase slows them for one stage.
CHAINS_SHARE = 0.2  # The weight of the chains' states in the metric, beside 1 for the data's.
# The search gives up after this work, which is minutes, or so many sweeps for each sample if that is more.
LEAST_WORK, SWEEPS_PER_SAMPLE = 1.5e11, 1000
STEP_WORK, METRIC_WORK = 20, 3e8  # For each parameter in one step, and for one estimate of the metric.


class Stage(NamedTuple):
    """The average of the iterates and of their gradients, and what the running chains saw.

    It is ``travelling`` if the error is no noise, and many steps had to be shortened.
    """

    parameters: Array
    gradient: Array
    running: Trial
    seen: States
    travelling: bool


class Ascent:
    """The parameters are the local fields at the data's means, and then the weights of the coupled pairs."""

    def __init__(self, units: Units, samples: Samples | None, prior: Prior, seed: int) -> None:
        self.units, self.samples, self.random = units, samples, np.random.default_rng(seed)
        self.width, self.prior = len(units.means), units.prior_on_weights(prior)
        self.rate, self.records, self.steps, self.work = FIRST_RATE, 1, 0, 0.0
        self.budget = max(LEAST_WORK, SWEEPS_PER_SAMPLE * units.count * sweep_work(units))

    def energy_of(self, parameters: Array) -> Energy:
        weights = self.units.pairs.matrix(parameters[self.width :])
        return Energy(parameters[: self.width] - weights @ self.units.means, weights)

    def tried(self, energy: Energy, *, tempered: bool = False, quick: bool = False) -> Trial:
        """The trial of a model, on chains that are ``tempered`` from the start, or else at need.

        A ``quick`` one is for chains that mix at once, and gives up if they do not. A Gaussian penalty
        is the user's wish, so the targets move with it.
        """
        targets = self.units.targets.copy()
        targets[self.width :] -= self.prior.precision * energy.weights[self.units.pairs.ends]
        typical = None if self.samples is None else typical_rows(self.samples, self.random)
        chains = fresh_chains(self.units, typical, self.random)
        if tempered:
            chains.temper(energy)
        chains.gap = 1 if quick else GAP
        trial = run_trial(chains, energy, targets, self.budget / 3, temper=not quick)
        chains.gap = GAP
        self.work += chains.work
        return trial

    def refined(self, trial: Trial) -> Trial:
        """The first model after this one that passes its trial, or else the best that was tried.

        The steps go on with the chains of the last trial, which know the phases that made it fail.
        """
        best, chains, (biases, weights) = trial, trial.chains, trial.energy
        parameters = np.concatenate([biases + weights @ self.units.means, weights[self.units.pairs.ends]])
        stage = Stage(parameters, np.zeros_like(parameters), trial, chains.rows, True)
        self.records = fewest = math.ceil(np.clip(self.units.count / 30, *FIRST_BATCH) / len(chains))
        metric, measured, slow = None, 0.0, 0
        with Task("Matching the moments by sampling") as task:
            while self.work + STEPS * chains.work_for(self.records) < self.budget:
                # On the way out of a false phase its states are left out. They would make the way seem steep.
                stale = stage.running.error > FAR or self.work - measured > METRIC_WORK
                if metric is None or (stale and not stage.travelling):
                    metric, measured = self._metric(chains, stage), self.work
                if chains.is_tempered or slow >= SLOW_STAGES:
                    chains.temper(self.energy_of(stage.parameters))
                if chains.is_tempered and not stage.running.tempered:
                    # The batches grew against slow mixing, which the ladder has just cured.
                    self.records = fewest
                before, stage = stage, self._stage(stage, chains, metric)
                slow = slow + 1 if stage.running.is_slow and not stage.travelling else 0
                task.update(status=f"error {stage.running.error:.2g} standard errors")
                if stage.running.error <= READY_ERROR and stage.running.noise <= READY_NOISE:
                    trial = self.tried(self.energy_of(stage.parameters), tempered=chains.is_tempered)
                    if trial.agrees:
                        return trial
                    best, chains = min(best, trial, key=_worst_error), trial.chains
                if not stage.travelling and not slow:
                    self._adapt(before.running, stage.running)
        last = self.tried(self.energy_of(stage.parameters), tempered=chains.is_tempered)
        return min(best, last, key=_worst_error)

    def _adapt(self, before: Trial, now: Trial) -> None:
        """Lengthen the batches against noise, and also slow down if the error has grown."""
        if now.error < max(2 * now.noise, READY_ERROR):
            self.records *= 4 if now.noise > 2 * READY_NOISE else 2
            self.rate = min(self.rate, max(self.rate / 2, LAST_RATE))
        elif now.error > before.error:
            self.records *= 2
            self.rate = max(self.rate / 1.5, LEAST_RATE)

    @cached_property
    def _data(self) -> tuple[States, Array]:
        """Rows like the data's, and their shares."""
        if self.samples is None:
            count = max(IMITATED_VALUES // self.width, 1000)
            return self.units.imitations(count, self.random), np.full(count, 1 / count)
        weights = np.ones(len(self.samples)) if self.samples.weights is None else self.samples.weights
        return self.units.sites.unit_states(self.samples.values), weights / weights.sum()

    def _metric(self, chains: UnitChains, stage: Stage) -> Metric:
        rows, weights = self._data
        if not stage.travelling:
            rows = np.concatenate([rows, stage.seen])
            weights = np.append(weights, np.full(len(stage.seen), CHAINS_SHARE / len(stage.seen)))
        # One count in a batch must not throw a rare pair's weight far.
        ridge = np.full(len(self.units.targets), 1 / (self.records * len(chains)))
        ridge[self.width :] += self.prior.stiffness(np.array(TYPICAL_COUPLING))
        return estimate_metric(self.units, rows, weights, ridge, stage.gradient, self.random)

    def _stage(self, last: Stage, chains: UnitChains, metric: Metric) -> Stage:
        records = min(self.records, TRAVELLING_RECORDS) if last.travelling else self.records
        parameters = last.parameters
        units, before, averaged = self.units, chains.work, STEPS - UNAVERAGED
        total, seen, summed, shortened = np.zeros(len(parameters)), [], None, 0
        for step in range(STEPS):
            tally = chains.run(self.energy_of(parameters), records)
            gradient = self._targets(parameters) - units.centred(tally.products)
            if step >= UNAVERAGED:
                total += parameters
                summed = tally if summed is None else summed.plus(tally)
                seen.append(chains.rows.copy())
            move = self.rate * metric(gradient)
            length = math.sqrt(max(self.rate * float(move @ gradient), 0))
            if length > LONGEST_STEP:
                shortened += 1
            parameters = parameters + move / max(1, length / LONGEST_STEP)
        assert summed is not None
        self.steps += STEPS
        self.work += chains.work - before + STEPS * STEP_WORK * len(parameters)
        average, targets = total / averaged, self._targets(total / averaged)
        gradient = targets - units.centred(summed.products)
        running = judged(self.energy_of(average), chains, summed, targets)
        travelling = shortened > STEPS / 3 and running.error > FAR * running.noise
        return Stage(average, gradient, running, np.concatenate(seen), travelling)

    def _targets(self, parameters: Array) -> Array:
        """The moments at which the likelihood balances the prior."""
        return self.units.targets - np.pad(self.prior.slope(parameters[self.width :]), (self.width, 0))


def _worst_error(trial: Trial) -> float:
    return trial.error + trial.noise
