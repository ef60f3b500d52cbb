"""Models of all three kinds, for the exact algorithms and the file formats."""

from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from infogeo import BoltzmannMachine, Ising, Potts

seeds = st.integers(0, 2**32)


def random_ising(seed, size, scale=1.0, density=0.6):
    random = np.random.default_rng(seed)
    upper = np.triu(random.normal(0, scale, (size, size)) * (random.random((size, size)) < density), 1)
    return Ising(upper + upper.T, random.normal(size=size), random.normal())


def random_machine(seed, size, scale=1.0):
    random = np.random.default_rng(seed)
    scopes = [random.choice(size, random.integers(2, min(size, 4) + 1), replace=False) for _ in range(size)]
    couplings = {tuple(sorted(scope.tolist())): random.normal(0, scale) for scope in [*scopes, np.arange(3)]}
    return BoltzmannMachine(couplings, random.normal(size=size), random.normal())


def random_potts(seed, size, scale=1.0, forbidden=0.2, density=0.6):
    """Unequal alphabets, with some states and pairs forbidden but never all."""
    random = np.random.default_rng(seed)
    states = [3, *random.integers(1, 5, size - 1)]
    allowed = [random.integers(count) for count in states]

    def table(*sites):
        values = random.normal(0, scale, [states[site] for site in sites])
        values[random.random(values.shape) < forbidden] = -np.inf
        values[tuple(allowed[site] for site in sites)] = random.normal(0, scale)
        return values

    couplings = {pair: table(*pair) for pair in combinations(range(size), 2) if random.random() < density}
    return Potts(couplings, [table(site) for site in range(size)], random.normal())


def models(scales=(1.0,)):
    """Small models of every kind."""
    scale = st.sampled_from(scales)
    return st.one_of(
        st.builds(random_ising, seeds, st.integers(1, 6), scale),
        st.builds(random_machine, seeds, st.integers(3, 6), scale),
        st.builds(random_potts, seeds, st.integers(1, 4), scale),
    )
