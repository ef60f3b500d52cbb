"""Random models of many kinds, weak and strong, each with its exact ln Z."""

import os
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import gammaln, logsumexp

from infogeo import BoltzmannMachine, Ising, Potts, ensembles, read_model, solve

PUBLISHED = ["Segmentation_11", "Segmentation_11", "Grids_11", "Grids_12", "DBN_11"]


def spread(random, low, high):
    """A number whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def field(random):
    return float(random.choice([0, 0.02, 0.1, 0.3, 1, 2]))


def symmetric(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def dense_glass(random):
    return ensembles.sk(
        int(random.integers(6, 25)), random.uniform(0.1, 1.5), field=field(random), seed=random
    )


def heavy_tailed_glass(random):
    size = random.integers(6, 17)
    couplings = symmetric(random.standard_cauchy((size, size))) * spread(random, 0.003, 0.05)
    return Ising(couplings, random.normal(size=size) * field(random))


def sparse_glass(random):
    options = {"coupling": spread(random, 0.2, 2), "field": field(random), "seed": random}
    if random.random() < 0.5:
        return ensembles.grid(int(random.integers(4, 13)), **options)
    return ensembles.random_graph(int(random.integers(20, 60)), random.uniform(2, 4), **options)


def lattice_ferromagnet(random):
    side, coupling, bias = int(random.integers(3, 13)), random.uniform(0.1, 0.9), field(random) / 4
    periodic = side < 8 and random.random() < 0.5
    return ensembles.grid(side, coupling=(coupling, coupling), field=(bias, bias), periodic=periodic)


def random_field_ferromagnet(random):
    """A triangular lattice in a field with patches, as in image segmentation."""
    side, strength = int(random.integers(4, 12)), spread(random, 0.1, 1.2)
    steps, cells = [(0, 1), (1, 0), (1, 1)], list(np.ndindex(side, side))
    bonds = [
        (x * side + y, (x + a) * side + y + b) for x, y in cells for a, b in steps if max(x + a, y + b) < side
    ]
    patches = np.kron(random.normal(size=(4, 4)), np.ones((3, 3)))[:side, :side].ravel()
    fields = (patches + random.normal(size=side**2) + random.normal()) * spread(random, 0.1, 1)
    return Ising({bond: strength * random.uniform(0, 2) for bond in bonds}, fields)


def curie_weiss(random):
    """With each spin's sign drawn at random, so that the ordered states are not the uniform ones."""
    size, beta, bias = int(spread(random, 8, 150)), random.uniform(0.3, 2), field(random) / 10
    signs, ups = random.choice([-1, 1], size), np.arange(size + 1)
    total, ways = 2 * ups - size, gammaln(size + 1) - gammaln(ups + 1) - gammaln(size - ups + 1)
    log_z = logsumexp(ways + beta / size * (total**2 - size) / 2 + bias * total)
    return Ising(symmetric(np.outer(signs, signs) * beta / size), bias * signs), log_z


def linked_magnets(random):
    size, count = int(random.integers(3, 9)), int(random.integers(2, 4))
    blocks = np.kron(np.diag(random.uniform(0.5, 4, count)), np.ones((size, size))) / size
    links = random.normal(size=blocks.shape) * random.choice([0, 0.01, 0.05])
    return Ising(symmetric(blocks + links), np.repeat(random.normal(size=count), size) * field(random))


def hopfield(random):
    size = random.integers(12, 27)
    patterns = random.choice([-1, 1], (size, random.integers(1, 6)))
    couplings = symmetric(patterns @ patterns.T * spread(random, 0.3, 4) / size)
    return Ising(couplings, patterns[:, 0] * field(random) / 3)


def potts_glass(random):
    states, strength = random.integers(2, 5, random.integers(4, 10)), spread(random, 0.1, 1.5)
    pairs = combinations(range(len(states)), 2)
    tables = {(i, j): strength * random.normal(size=(states[i], states[j])) for i, j in pairs}
    return Potts(tables, [random.normal(size=count) * field(random) for count in states])


def potts_lattice(random):
    side, states, bias = int(random.integers(3, 7)), random.integers(3, 5), field(random)
    table = random.uniform(-1, 2.5) * np.eye(states)
    bonds = [pair for pair, _ in ensembles.grid(side).interactions()]
    return Potts(dict.fromkeys(bonds, table), random.normal(size=(side**2, states)) * bias)


def mean_field_potts(random):
    """Around its first-order transition, with each site's states in an order of its own."""
    size, states = int(random.integers(8, 31)), int(random.integers(3, 7))
    critical = 2 * (states - 1) / (states - 2) * np.log(states - 1)
    coupling, bias = critical * random.uniform(0.3, 1.6) / size, field(random) / 10
    labels, counts = [random.permutation(states) for _ in range(size)], np.arange(size + 1)
    tables = {(i, j): coupling * (labels[i][:, None] == labels[j]) for i, j in combinations(range(size), 2)}
    one = coupling * counts * (counts - 1) / 2 - gammaln(counts + 1)
    sums = one + bias * counts
    for _ in range(states - 1):
        sums = np.array([logsumexp(sums[: total + 1] + one[total::-1]) for total in counts])
    return Potts(tables, [bias * (label == 0) for label in labels]), sums[-1] + gammaln(size + 1)


def three_body(random):
    """From a glass to a ferromagnet about a hidden state."""
    size = int(random.integers(8, 23))
    triples = np.array(list(combinations(range(size), 3)))
    triples = random.permutation(triples)[: int(spread(random, size, len(triples)))]
    hidden, order = random.choice([-1, 1], size), random.choice([0, 0.7, 1])
    signs = order * hidden[triples].prod(axis=1) + (1 - order) * random.normal(size=len(triples))
    couplings = signs * random.uniform(0.1, 1.5) * (size / len(triples)) ** (1 if order else 0.5)
    scopes = map(tuple, triples.tolist())
    return BoltzmannMachine(dict(zip(scopes, couplings, strict=True)), hidden * field(random) / 3)


def published(random):
    """A model of the UAI 2014 competition, as it stands or at a higher temperature."""
    name = random.choice(PUBLISHED)
    model = read_model(Path(os.environ["INFOGEO_DATA"]) / "models" / f"{name}.uai")
    scale = min(1, spread(random, 0.03, 2) if name == "Segmentation_11" else spread(random, 0.01, 0.5))
    return Ising(model.couplings * scale, model.fields * random.choice([scale, 1]))


KINDS = [
    dense_glass,
    heavy_tailed_glass,
    sparse_glass,
    lattice_ferromagnet,
    random_field_ferromagnet,
    curie_weiss,
    linked_magnets,
    hopfield,
    potts_glass,
    potts_lattice,
    mean_field_potts,
    three_body,
    *([published] if "INFOGEO_DATA" in os.environ else []),
]


def mixed_model(seed):
    """The name of a kind, a model of that kind, and its ln Z."""
    kind = KINDS[seed % len(KINDS)]
    made = kind(np.random.default_rng(seed))
    model, log_z = made if isinstance(made, tuple) else (made, solve(made).log_z)
    return kind.__name__, model, float(log_z)
