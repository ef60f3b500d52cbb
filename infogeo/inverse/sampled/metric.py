"""The inverse Fisher metric of the centred statistics, which turns a gradient into the natural one.

It is estimated from rows of states, with each statistic in units of its spread in the data. A small model
gets the whole matrix. A large one starts from the metric of Gaussian units, which is a product of two
covariances, and corrects it in a few dozen directions: the stiffest that remain, such as the bursts of spike
trains, since they limit the step; and the collective ones, in which fields and couplings nearly cancel.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from numpy.random import Generator

from infogeo.inverse.sampled.loops import Singles
from infogeo.inverse.sampled.units import Units
from infogeo.inverse.sites.base import States
from infogeo.models.validation import Array

FULL_SIZE = 1500  # Statistics. The matrix takes a few tenths of a second here.
RIDGE = 0.03  # Softer directions than this converge more slowly, and amplify no more noise.
ROWS = 12_000  # More give a better metric, at a cost in proportion.
DIRECTIONS, PRODUCTS = (4, 24), 1e10  # The fewest and the most, and the multiplications of one pass.
LEAST_REST = 3.0  # The stiffness that is assumed outside those directions, unless they suggest more.
COUPLED = 2.0  # Inverting two coupled blocks separately can overshoot by up to this factor.
Metric = Callable[[Array], Array]


def estimate_metric(
    units: Units, rows: States, weights: Array, ridge: Array, residual: Array, random: Generator
) -> Metric:
    """The metric of the weighted rows, with ``ridge`` added to its diagonal.

    ``residual`` is a gradient that earlier steps have left, and which therefore points along soft directions.
    """
    scale = ((units.variances + ridge) ** -0.5).astype(np.float32)
    centred, shares = _importance_sample(units, rows, weights, random)
    if len(scale) <= FULL_SIZE:
        return _full(units, centred, shares, scale, ridge)
    deflated = _deflated(units, centred, shares, scale, residual, random)
    if len(units.means) > len(centred) / 4:
        return deflated
    by_unit = _by_unit(units, centred, shares, ridge)
    return lambda gradient: deflated(gradient) + by_unit(gradient) / COUPLED


def _importance_sample(
    units: Units, rows: States, weights: Array, random: Generator
) -> tuple[Singles, Singles]:
    """At most about ``ROWS`` rows of centred units, reweighted. Those far from the mean are all kept."""
    width = len(units.means)
    most = int(np.clip(PRODUCTS / DIRECTIONS[0] / width**2, 500, ROWS))
    sizes = weights * (1 + (rows != units.commonest).sum(axis=1)) ** 2
    chances = np.minimum(1, most * sizes / sizes.sum())
    kept = random.random(len(rows)) < chances
    shares = weights[kept] / chances[kept]
    centred = units.sites.encode(rows[kept]).astype(np.float32) - units.means.astype(np.float32)
    return centred, (shares / shares.sum()).astype(np.float32)


def _full(units: Units, centred: Singles, weights: Singles, scale: Singles, ridge: Array) -> Metric:
    (first, second), columns = units.pairs.ends, np.ascontiguousarray(centred.T)
    statistics = np.concatenate([columns, columns[first] * columns[second]])
    statistics -= (statistics @ weights)[:, None]
    statistics *= scale[:, None]
    statistics *= np.sqrt(weights)
    matrix = (statistics @ statistics.T).astype(float)
    # A statistic that these rows happen to hold too rarely gets the rest of its variance.
    matrix[np.diag_indices_from(matrix)] = np.maximum(matrix.diagonal() + ridge * scale**2, 1) + RIDGE
    inverse = (np.linalg.inv(matrix) * scale * scale[:, None]).astype(np.float32)
    return lambda gradient: (inverse @ gradient.astype(np.float32)).astype(float)


def _by_unit(units: Units, centred: Singles, weights: Singles, ridge: Array) -> Metric:
    """The inverse on two directions for each unit: its field, and its coupling to the leading mode.

    Where units share a drive these two nearly cancel, and the means would otherwise converge last.
    """
    width, (first, second) = len(units.means), units.pairs.ends
    spread = np.sqrt(units.variances[:width])
    mode = np.linalg.eigh(centred.T * weights @ centred / spread / spread[:, None])[1][:, -1] / spread
    partners = (units.pairs.matrix(1.0) * mode).astype(np.float32)
    statistics = np.hstack([centred, centred * (centred @ partners.T)])
    statistics -= weights @ statistics
    matrix = (statistics.T * weights @ statistics).astype(float)
    extra = np.concatenate([ridge[:width], units.pairs.matrix(ridge[width:]) @ mode**2])
    matrix[np.diag_indices_from(matrix)] += RIDGE * matrix.diagonal() + extra + 1e-12
    inverse = np.linalg.inv(matrix)

    def solve(gradient: Array) -> Array:
        slopes = np.concatenate([gradient[:width], units.pairs.matrix(gradient[width:]) @ mode])
        fields, couplings = np.split(inverse @ slopes, 2)
        return np.concatenate([fields, couplings[first] * mode[second] + couplings[second] * mode[first]])

    return solve


def _deflated(
    units: Units, centred: Singles, weights: Singles, scale: Singles, residual: Array, random: Generator
) -> Metric:
    width, (first, second) = len(units.means), units.pairs.ends
    upper, lower = first * width + second, second * width + first
    standard = centred * scale[:width]
    values, vectors = np.linalg.eigh(standard.T * weights @ standard)
    root = (vectors / np.sqrt(np.maximum(values, 1))) @ vectors.T

    def square(vector: Singles) -> Singles:
        matrix = np.zeros(width**2, np.float32)
        matrix[upper] = matrix[lower] = vector[width:]
        return matrix.reshape(width, width)

    def whiten(vector: Singles) -> Singles:
        return np.concatenate([root @ vector[:width], (root @ square(vector) @ root).take(upper)])

    def times_metric(vector: Singles) -> Singles:
        step = scale * whiten(vector)
        energies = centred @ step[:width] + np.einsum("ij,ij->i", centred @ square(step), centred) / 2
        energies = weights * (energies - weights @ energies)
        products = (centred.T * energies @ centred).take(upper)
        return whiten(scale * np.concatenate([energies @ centred, products]))

    def orthonormal(rows: Singles) -> Singles:
        return np.linalg.qr(rows.T)[0].T

    # Subspace iteration from random directions finds the stiffest (Halko, Martinsson and Tropp 2011).
    count = int(np.clip(PRODUCTS / (len(centred) * width**2), *DIRECTIONS))
    basis = random.standard_normal((count, len(scale)), np.float32)
    for _ in range(2):
        basis = orthonormal(np.array([times_metric(vector) for vector in basis]))
    leading = vectors.T[-int(np.sqrt(count)) :]
    collective = [np.pad(vector, (0, len(first))) for vector in leading] + [
        np.pad(u[first] * v[second] + v[first] * u[second], (width, 0))
        for u, v in combinations_with_replacement(leading, 2)
    ]
    basis = orthonormal(np.vstack([basis, *collective, whiten(scale * residual.astype(np.float32))]))
    projected = basis @ np.array([times_metric(vector) for vector in basis]).T
    rest = max(float(np.linalg.eigvalsh(projected[:count, :count])[count // 8]), LEAST_REST)
    stiffnesses, rotation = np.linalg.eigh(projected)
    basis, gains = rotation.T @ basis, 1 / (COUPLED * (np.abs(stiffnesses) + RIDGE)) - 1 / rest

    def solve(gradient: Array) -> Array:
        vector = whiten(scale * gradient.astype(np.float32))
        return (scale * whiten(vector / rest + (gains * (basis @ vector)) @ basis)).astype(float)

    return solve
