from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from infogeo import ensembles, solve


def test_a_periodic_side_of_two_has_doubled_bonds():
    model = ensembles.grid(2, coupling=(0.4, 0.4), field=0, periodic=True)
    assert solve(model).log_z == pytest.approx(4.113274, abs=1e-6)


@pytest.mark.parametrize("shape", list(product((1, 2, 3), repeat=2)), ids=str)
def test_a_periodic_grid_has_a_bond_from_each_site_along_each_extended_axis(shape):
    spins = np.array(list(product((-1, 1), repeat=shape[0] * shape[1]))).reshape(-1, *shape)
    bonds = sum(spins * np.roll(spins, 1, axis + 1) for axis in (0, 1) if shape[axis] > 1)
    expected = logsumexp((0.4 * bonds + 0.1 * spins).sum(axis=(1, 2)))
    model = ensembles.grid(*shape, coupling=(0.4, 0.4), field=(0.1, 0.1), periodic=True)
    assert solve(model).log_z == pytest.approx(expected, rel=1e-12)
