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


def common_drive(rows, size):
    """Cells that fire 7% of the time, when their own noise and one that they share pass a threshold."""
    random = np.random.default_rng(0)
    return (random.normal(size=(rows, 1)) + random.normal(size=(rows, size))) / 2**0.5 > 1.5


def two_groups(rows, size, noise=0.05):
    """Four rows in five are near all +1, and the others near all −1."""
    random = np.random.default_rng(0)
    return np.where(random.random((rows, 1)) < 0.8, 1, -1) * np.where(
        random.random((rows, size)) < noise, -1, 1
    )


def exact_errors(model, spins):
    """The rms errors of a model's exact means and covariances, in standard errors taken from the rows."""
    spins, exact = np.where(np.asarray(spins) > 0, 1.0, -1.0), solve(model)
    centred, upper = spins - spins.mean(axis=0), np.triu_indices(model.size, 1)
    covariance = centred.T @ centred / len(spins)
    variances = (centred**2).T @ centred**2 / len(spins) - covariance**2 + 16 / len(spins)
    by_mean = (exact.means - spins.mean(axis=0)) ** 2 / covariance.diagonal()
    by_pair = ((exact.covariance - covariance) ** 2 / variances)[upper]
    return np.sqrt(len(spins) * np.array([by_mean.mean(), by_pair.mean()]))
