"""Data for the tests of fitting."""

from itertools import product

import numpy as np

from infogeo import Exact, Moments, solve

CELLS = [[1, 1], [1, 0], [0, 1], [0, 0]]
NOT_UNANIMOUS = [row for row in product([0, 1], repeat=3) if 0 < sum(row) < 3]


def moments_of(model, method=None):
    """The exact moments, or a method's means and linear response."""
    solution = solve(model, method or Exact(), tolerance=1e-13)
    return Moments(solution.means, solution.covariance)


def counts(*table):
    """The moments of two spins from their counts in the order ++, +−, −+, −−."""
    return Moments.from_samples(CELLS, weights=table)


def distribution(model):
    """Every state, and its probability."""
    states = np.array(list(product([-1, 1], repeat=model.size)))
    weights = np.exp(states @ model.fields + np.sum(states @ model.dense() * states, axis=1) / 2)
    return states, weights / weights.sum()


def gap(first, second):
    """The largest difference between two models' parameters."""
    return max(np.abs(first.dense() - second.dense()).max(), np.abs(first.fields - second.fields).max())


def relative_error(fitted, model):
    """Sano's Δ_J."""
    return np.linalg.norm(fitted.model.dense() - model.dense()) / np.linalg.norm(model.dense())


def spike_trains(rows, size, drive=0.5):
    """Rare spikes that share a fluctuating drive."""
    random = np.random.default_rng(0)
    rates = np.geomspace(0.002, 0.1, size) * random.lognormal(-(drive**2) / 2, drive, (rows, 1))
    return (random.random((rows, size)) < rates).astype(np.uint8)
