from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from infogeo import DomainError
from infogeo.families.basis import grouped, potts_basis, spin_basis, transform
from infogeo.families.newton import match_moments, solve_metric


@pytest.mark.parametrize("most", [1, 6, 100])
@pytest.mark.parametrize("leading", [(), (3,)])
def test_the_transform_is_the_kronecker_product_however_it_is_grouped(most, leading):
    random = np.random.default_rng(0)
    sites, rows = [random.normal(size=(q, q)) for q in (2, 3, 1, 4)], random.normal(size=(*leading, 24))
    assert_allclose(transform(rows, grouped(sites, most)), rows @ reduce(np.kron, sites), atol=1e-12)


@pytest.mark.parametrize(
    "basis",
    [spin_basis(4, [(0, 1), (1, 2, 3)]), potts_basis([3, 2, 4], [(0, 1), (0, 2)])],
    ids=["spins", "potts"],
)
def test_newtons_method_undoes_the_map_to_expectations(basis):
    theta = np.random.default_rng(0).normal(size=(5, len(basis.statistics)))
    match = match_moments(basis.evaluate, basis.evaluate(theta)[1], np.zeros_like(theta))
    assert match.converged.all()
    assert_allclose(match.parameters, theta, atol=1e-9)


def test_a_singular_metric_is_refused():
    with pytest.raises(DomainError, match="singular"):
        solve_metric(np.ones((3, 2, 2)), np.ones((3, 2)))
