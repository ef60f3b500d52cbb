import numpy as np

from infogeo import Ising, Potts
from infogeo.sampling.gibbs import MAX_R_HAT, Chains


def test_chains_leave_the_forbidden_states_that_they_start_in():
    different = np.where(np.eye(3), -np.inf, 0.0)
    chains = Chains.of(Potts({(i, i + 1): different for i in range(5)}), np.random.default_rng(0))
    assert chains.mix(4096).r_hat <= MAX_R_HAT
    assert np.diff(chains.draw(100, 1), axis=1).all()


def test_chains_that_are_stuck_in_two_phases_disagree():
    assert Chains.of(Ising(1 - np.eye(12)), np.random.default_rng(0)).mix(512).r_hat > MAX_R_HAT
