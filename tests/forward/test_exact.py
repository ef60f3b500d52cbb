import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from infogeo import (
    BoltzmannMachine,
    ConvergenceError,
    Exact,
    InputError,
    Ising,
    Potts,
    ensembles,
    read_model,
    solve,
)
from infogeo.exact.precise import solve_precisely
from tests.exact.strategies import models

ALGORITHMS = [Exact("enumeration"), Exact("elimination")]
each_algorithm = pytest.mark.parametrize("method", ALGORITHMS, ids=lambda method: method.algorithm)


def triangle(coupling, fields=None):
    return Ising(coupling * (1 - np.eye(3)), fields)


@settings(max_examples=100)
@given(models(scales=(1e-3, 1.0, 30.0, 1000.0)))
def test_mpmath_confirms_every_kind_of_model_warm_or_cold(model):
    precise = solve_precisely(model, digits=30)
    for method in ALGORITHMS:
        solution = solve(model, method)
        assert solution.bound == "exact"
        assert solution.log_z == pytest.approx(float(precise.log_z), rel=1e-13, abs=1e-12)
        assert_allclose(solution.means, np.array(precise.means, dtype=float), atol=1e-11)
        assert_allclose(solution.covariance, np.array(precise.covariance.tolist(), dtype=float), atol=1e-11)


@pytest.mark.parametrize(
    ("model", "log_z"),
    [
        (Ising.from_binary({(0, 1): 1.0}), "1.743668381"),
        (ensembles.chain(50, coupling=(0.5, 0.5), field=0), "40.542969869"),
        (ensembles.chain(400, coupling=(5, 5), field=0), "1995.711261341"),
        (Ising({(0, 1): 1.0}, [0, 0, 0.5]), "2.633336879"),
        (triangle(1.0), "3.746638"),
        (triangle(-1.0), "2.797846"),
        (
            Ising(
                {(i, j): 0.5 for j in range(4) for i in range(j)} | {(i, i + 1): 0.1 for i in range(3, 15)}
            ),
            "12.297228",
        ),
    ],
)
def test_known_values(model, log_z):
    assert f"{solve(model).log_z:.{len(log_z.partition('.')[2])}f}" == log_z


@pytest.mark.parametrize(
    ("name", "log_z"),
    [
        ("Grids_11.uai", "390.077166"),
        ("Grids_12.uai", "697.881206"),
        ("Segmentation_11.uai", "-55.253044"),
        ("testfast.fg", "14.32823328"),
        ("twofactors.fg", "3.13226322"),
        ("zeroes1.fg", "2.19722458"),
        ("hoi1.fg", "5.53078089"),
        pytest.param("Grids_15.uai", "671.739257", marks=pytest.mark.slow),
        pytest.param("DBN_11.uai", "134.771832", marks=pytest.mark.slow),
        pytest.param("ObjectDetection_11.uai", "-172.418405", marks=pytest.mark.slow),
    ],
)
def test_published_models(data, name, log_z):
    solution = solve(read_model(data / "models" / name))
    assert f"{solution.log_z:.{len(log_z.partition('.')[2])}f}" == log_z
    assert_allclose([sum(marginal) for marginal in solution.marginals], 1, atol=1e-11)


@each_algorithm
@pytest.mark.parametrize(
    ("name", "ups", "rounding"),
    [
        ("testfast.fg", [0.6500], 5e-5),
        ("twofactors.fg", [0.75388, 0.76707, 0.57789, 0.41928], 5e-6),
        ("zeroes1.fg", [1, 1 / 3, 5 / 9], 1e-14),
    ],
)
def test_published_marginals(data, name, ups, rounding, method):
    marginals = solve(read_model(data / "models" / name), method).marginals
    assert_allclose([marginal[1] for marginal in marginals[: len(ups)]], ups, atol=rounding, rtol=0)


@each_algorithm
def test_a_huge_coupling_does_not_round_a_small_field_away(method):
    assert_allclose(solve(Ising({(0, 1): -1e30}, [0.3, 0.1]), method).means, np.tanh([0.2, -0.2]), atol=1e-15)


@each_algorithm
def test_small_probabilities_and_variances_keep_their_digits(method):
    solution = solve(Ising({(0, 1): 0.0}, [100.0, -100.0]), method)
    assert_allclose(solution.marginals.diagonal(), np.exp(-200), rtol=1e-12)
    assert_allclose(solution.covariance.diagonal(), 4 * np.exp(-200), rtol=1e-12)


@each_algorithm
def test_frustration_beyond_the_precision_of_floats_is_reported(method):
    model = triangle(-1e17, [0.3, 0.1, 0.0])
    with pytest.raises(ConvergenceError, match="rounding"):
        solve(model, method)
    assert solve(model, method, strict=False).log_z == pytest.approx(1e17)


@each_algorithm
@pytest.mark.parametrize("size", [3, 15])
def test_a_model_that_forbids_everything_is_refused(method, size):
    different = [[-np.inf, 0], [0, -np.inf]]
    with pytest.raises(InputError, match="forbids every state"):
        solve(Potts({(i, (i + 1) % size): different for i in range(size)}), method)


@each_algorithm
@pytest.mark.parametrize("model", [Ising({}, offset=2), Potts({}, offset=2), BoltzmannMachine({}, offset=2)])
def test_a_model_without_variables_is_its_offset(method, model):
    solution = solve(model, method)
    assert (solution.log_z, solution.covariance.shape) == (2, (0, 0))


@given(models())
def test_solutions_pickle_with_their_covariance(model):
    for method in ALGORITHMS:
        solution = solve(model, method)
        assert_allclose(pickle.loads(pickle.dumps(solution)).covariance, solution.covariance)


def test_small_and_dense_models_load_no_compiler():
    code = (
        "import sys; from infogeo import ensembles, sample, solve\n"
        "for size in (10, 26): solve(ensembles.sk(size)).covariance, sample(ensembles.sk(size), 5)\n"
        "print(*{'numba', 'sympy', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
