"""What a fit keeps of its data, beside the moments, so that its model can be judged later."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infogeo.graphs.pairs import Pairs
from infogeo.inverse.problem import Problem
from infogeo.inverse.sites.base import States
from infogeo.models.data.samples import Samples
from infogeo.models.validation import Array

TYPICAL_ROWS = 128  # One for each chain of a trial.


@dataclass(frozen=True, eq=False)
class DataSummary:
    """The pairs that were fitted and the number of samples, and where there were samples:

    some ``typical`` ones, and the share of them with each number of active variables. A spin is active at
    +1, and a Potts variable in any state but its commonest.
    """

    pairs: Pairs
    count: float | None
    typical: States | None = None
    activity: Array | None = None

    @classmethod
    def of(cls, problem: Problem) -> DataSummary:
        samples, pairs = problem.samples, Pairs(problem.pairs.size, problem.pairs.listed)
        if samples is None:
            return cls(pairs, problem.evidence)
        active = np.count_nonzero(samples.values != problem.sites.resting, axis=1)
        activity = np.bincount(active, samples.weights, pairs.size + 1) / samples.count
        return cls(pairs, problem.evidence, typical_rows(samples, np.random.default_rng(0)), activity)


def typical_rows(samples: Samples, random: np.random.Generator) -> States:
    """Values of samples, drawn by their weights."""
    chances = None if samples.weights is None else samples.weights / samples.weights.sum()
    return samples.values[random.choice(len(samples), TYPICAL_ROWS, p=chances)]
