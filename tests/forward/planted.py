"""Models with an ordered state that random starts do not find."""

import numpy as np

from infogeo import BoltzmannMachine


def planted_triples(size, count, strength, noise):
    """The model, the planted state and its log-weight. A share ``noise`` of the interactions oppose it."""
    random = np.random.default_rng(0)
    state = random.choice([-1, 1], size)
    triples = sorted({tuple(sorted(random.choice(size, 3, replace=False).tolist())) for _ in range(count)})
    gains = strength * np.where(random.random(len(triples)) < noise, -1, 1)
    couplings = gains * state[np.array(triples)].prod(axis=1)
    return BoltzmannMachine(dict(zip(triples, couplings, strict=True))), state, gains.sum()
