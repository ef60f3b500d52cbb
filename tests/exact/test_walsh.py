from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

from infogeo import TooLargeError, ensembles
from infogeo.exact import walsh
from infogeo.families.basis import transform
from tests.exact.strategies import random_machine


@pytest.mark.parametrize("bits", [0, 1, 4, 5, 9])
def test_transform_is_the_hadamard_matrix(bits):
    values = np.random.default_rng(bits).normal(size=2**bits)
    assert_allclose(transform(values, walsh.hadamard_blocks(bits)), hadamard(2**bits) @ values, atol=1e-12)


@pytest.mark.parametrize("block_bits", [3, 18])
def test_statistics_are_those_of_a_plain_sum(block_bits, monkeypatch):
    monkeypatch.setattr(walsh, "BLOCK_BITS", block_bits)
    model = random_machine(1, 7)
    spins = np.array(list(product([-1, 1], repeat=7)))
    energies = spins @ model.fields + sum(
        J * spins[:, scope].prod(axis=1) for scope, J in model.interactions()
    )
    scopes = [(0,), (6,), *combinations(range(7), 2), (1, 3, 6)]
    products = np.array([spins[:, scope].prod(axis=1) for scope in scopes])
    log_z, means, fisher = walsh.statistics(model, scopes)
    assert log_z == pytest.approx(model.offset + np.log(np.exp(energies).sum()), abs=1e-12)
    assert_allclose(means, np.average(products, axis=1, weights=np.exp(energies)), atol=1e-13)
    assert_allclose(fisher, np.cov(products, aweights=np.exp(energies), bias=True), atol=1e-13)


def test_too_many_spins_are_refused():
    with pytest.raises(TooLargeError, match="100 spins"):
        walsh.statistics(ensembles.chain(100), [(0, 99)])
