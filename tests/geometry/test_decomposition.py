from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from infogeo import BoltzmannMachine, TooLargeError, ensembles, geometry, read_samples, sample


def scaled_to_marginals(table, order):
    """Iterative proportional fitting."""
    fitted = np.full(table.shape, 1 / table.size)
    for _ in range(300):
        for others in combinations(range(table.ndim), table.ndim - order):
            fitted *= table.sum(others, keepdims=True) / fitted.sum(others, keepdims=True)
    return fitted


@pytest.mark.parametrize(("shape", "site"), [((2, 2, 2, 2), None), ((3, 2, 4, 2), "potts")])
def test_each_part_is_the_divergence_between_two_projections(shape, site):
    counts = np.random.default_rng(0).integers(1, 50, shape)
    parts = geometry.decompose(list(np.ndindex(shape)), weights=counts.ravel(), site=site)
    ladder = [scaled_to_marginals(counts / counts.sum(), order).ravel() for order in range(5)]
    assert_allclose(list(parts.divergences.values()), list(map(entropy, ladder[1:], ladder)), atol=1e-10)
    assert parts.multi_information == pytest.approx(entropy(ladder[4], ladder[1]))
    assert sum(parts.parameters) == counts.size and parts.count == counts.sum()


def test_a_model_has_nothing_above_its_own_order():
    parts = geometry.decompose(BoltzmannMachine({(0, 1): 0.5, (1, 2, 3): 0.4}, [0.1] * 5)).divergences
    assert min(parts[1], parts[2], parts[3]) > 0.01 and parts[4] == parts[5] == 0


def test_patterns_that_never_occur_and_constant_columns_need_no_pseudocount():
    parts = geometry.decompose([[0, 0, 0, 1], [1, 1, 1, 1]])
    assert_allclose(list(parts.divergences.values()), np.log([2, 4, 1, 1]), atol=1e-9)


def test_the_orders_left_out_are_the_remainder():
    samples = sample(ensembles.sk(6), 200)
    whole, cut = geometry.decompose(samples), geometry.decompose(samples, order=2)
    assert cut.remainder == pytest.approx(sum(whole.divergences[k] for k in range(3, 7)))
    assert "order 3 and up" in repr(cut) and "by chance" in cut._repr_html_()


def test_the_supreme_court(data):
    parts = geometry.decompose(read_samples(data / "samples/SCOTUS_n9_N895_Data.dat"))
    assert parts.entropies[2] == pytest.approx(3.278456, abs=1e-6)
    assert len(parts.divergences) == 9 and parts.remainder == 0


def test_too_many_variables_or_parameters_are_refused():
    with pytest.raises(TooLargeError, match="2\\^24"):
        geometry.decompose(np.eye(50))
    with pytest.raises(TooLargeError, match="4,000"):
        geometry.decompose(np.eye(20), order=6)
