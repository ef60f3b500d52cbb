"""The couplings as an exact power series in the covariances, from sums over all states and no diagram."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np


def parameter_series(means, covariances, order):
    """The coefficients of t^0 … t^order in the fields and couplings that give the covariances t·C.

    The weight of a state is p(s) exp(E), where p has the given means and E is a series in the centred
    statistics σ_i and σ_i σ_j. These are orthogonal under p, so each order of E follows from the lower ones.
    The fields are those of the spins themselves, less atanh m.
    """
    size, pairs = len(means), list(combinations(range(len(means)), 2))
    states = np.array(list(product([Fraction(-1), Fraction(1)], repeat=size)))
    centred = states - means
    chances = np.prod((1 + states * means) / 2, axis=1)
    statistics = np.array(
        [centred[:, 0] ** 0, *centred.T, *(centred[:, i] * centred[:, j] for i, j in pairs)]
    )
    norms = statistics**2 @ chances
    wanted = np.array([0] * (1 + size) + [covariances[i][j] for i, j in pairs])
    exponent, weight, parameters = [None], [statistics[0]], [0 * norms]
    for k in range(1, order + 1):
        known = sum((n * exponent[n] * weight[k - n] for n in range(1, k)), 0 * chances) / k
        parameters.append(((k == 1) * wanted - statistics @ (chances * known)) / norms)
        exponent.append(parameters[k] @ statistics)
        weight.append(known + exponent[k])
    couplings = np.zeros((order + 1, size, size), dtype=object)
    for place, (i, j) in enumerate(pairs, start=1 + size):
        couplings[:, i, j] = couplings[:, j, i] = [row[place] for row in parameters]
    return np.array(parameters)[:, 1 : 1 + size] - couplings @ np.array(means), couplings


def rational_moments(size, seed):
    """Means and a matrix of covariances with no symmetry that could hide a mistake."""
    random = np.random.default_rng(seed)
    means = [Fraction(int(top), 7) for top in random.integers(-5, 6, size)]
    upper = np.triu(random.integers(1, 5, (size, size)) * random.choice([-1, 1], (size, size)), 1)
    return means, (upper + upper.T).astype(object) * Fraction(1, 3)
