from fractions import Fraction

import mpmath
import pytest

from infogeo import InputError, Ising, Potts, TooLargeError, ensembles
from infogeo.exact.precise import solve_precisely, solve_spins


def test_a_pair_has_its_closed_form_to_all_digits():
    answer = solve_spins({(0, 1): Fraction(1, 3)}, [0, 0], digits=80)
    with mpmath.workdps(80):
        coupling = mpmath.mpf(1) / 3
        assert abs(answer.log_z - mpmath.log(4 * mpmath.cosh(coupling))) < 1e-78
        assert abs(answer.covariance[0, 1] - mpmath.tanh(coupling)) < 1e-78


def test_a_model_counts_its_offset_and_fields():
    answer = solve_precisely(Ising([[0.0]], [0.5], offset=3))
    with mpmath.workdps(50):
        assert abs(answer.log_z - 3 - mpmath.log(2 * mpmath.cosh(0.5))) < 1e-48
        assert abs(answer.means[0] - mpmath.tanh(0.5)) < 1e-48


def test_refusals():
    with pytest.raises(TooLargeError, match="2\\^30"):
        solve_precisely(ensembles.chain(30))
    with pytest.raises(InputError, match="forbids every state"):
        solve_precisely(Potts({(0, 1): [[0, -mpmath.inf]]}, [[0], [-mpmath.inf, 0]]))
