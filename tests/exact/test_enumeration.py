import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import Exact, Ising, Potts, ensembles, solve
from infogeo.exact import enumeration
from tests.exact.strategies import random_ising, random_potts, seeds

scales = st.sampled_from([0.3, 3.0, 30.0, 300.0, 1e4])


def assert_agrees_with_elimination(model):
    """Elimination works in logarithms throughout, so it cannot underflow."""
    ours, theirs = solve(model, Exact("enumeration")), solve(model, Exact("elimination"))
    assert ours.log_z == pytest.approx(theirs.log_z, rel=1e-13, abs=1e-11)
    assert_allclose(ours.means, theirs.means, atol=1e-9)
    assert_allclose(ours.covariance, theirs.covariance, atol=1e-9)


@given(seeds, st.integers(15, 18), scales)
def test_three_groups_of_spins_at_any_temperature(seed, size, scale):
    assert_agrees_with_elimination(random_ising(seed, size, scale))


@given(seeds, st.integers(11, 13), scales, st.sampled_from([0, 0.1, 0.4]))
def test_three_groups_of_potts_sites_with_forbidden_states(seed, size, scale, forbidden):
    assert_agrees_with_elimination(random_potts(seed, size, scale, forbidden, density=0.4))


def test_a_frozen_frustrated_triangle_among_warm_spins():
    couplings = ensembles.sk(18).couplings.copy()
    couplings[:3, :3] = -2000 * (1 - np.eye(3))
    assert_agrees_with_elimination(Ising(couplings, np.linspace(-1, 1, 18)))


def test_without_splitting_a_cold_model_would_be_lost(monkeypatch):
    model = ensembles.sk(16, 2000)
    assert_agrees_with_elimination(model)
    monkeypatch.setattr(enumeration, "SAFE_GAP", np.inf)
    with pytest.raises(ValueError, match="forbids every state"):
        solve(model, Exact("enumeration"))


def test_blocks_past_the_memory_limit_are_split(monkeypatch):
    monkeypatch.setattr(enumeration, "LARGEST_BLOCK", 2**15)
    assert_agrees_with_elimination(ensembles.sk(18))


def test_colourings_of_a_cycle_are_counted():
    different = np.where(np.eye(3), -np.inf, 0)
    cycle = Potts({(i, (i + 1) % 11): different for i in range(11)})
    assert np.exp(solve(cycle, Exact("enumeration")).log_z) == pytest.approx(2**11 - 2)
