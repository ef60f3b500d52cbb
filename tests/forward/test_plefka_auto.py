"""``Plefka("auto")``: its accuracy, and that it knows its error or refuses."""

from itertools import combinations

import numpy as np
import pytest

from benchmarks.mixed_models import mixed_model
from infogeo import (
    BoltzmannMachine,
    ConvergenceError,
    Ising,
    Plefka,
    Potts,
    ensembles,
    expand,
    read_model,
    solve,
)
from infogeo.codegen import program
from infogeo.codegen.kernels import kernel
from tests.forward.planted import planted_triples

AUTO = Plefka("auto")


@pytest.mark.parametrize(("beta", "gain"), [(0.3, 1000), (0.6, 1), (1.0, 1)])
def test_auto_beats_tap_and_knows_its_error(beta, gain):
    for seed in range(100, 105):
        model = ensembles.sk(16, beta, field=0.3, seed=seed)
        exact, auto = solve(model).log_z, solve(model, AUTO)
        assert abs(auto.log_z - exact) * gain <= abs(solve(model, Plefka(2)).log_z - exact)
        assert abs(auto.log_z - exact) <= 10 * auto.error_estimate
        assert auto.error_estimate < expand(2).evaluate(auto.means, model)[1] * beta**6


def test_auto_counts_the_flipped_state_as_error():
    model = Ising(0.3 * (1 - np.eye(12)))
    auto = solve(model, AUTO)
    assert solve(model).log_z - auto.log_z == pytest.approx(auto.error_estimate, rel=0.05)


def test_auto_says_when_the_couplings_are_out_of_range():
    with pytest.raises(ConvergenceError, match="outside the range"):
        solve(ensembles.sk(10, 5), AUTO)
    assert np.isfinite(solve(ensembles.sk(10, 5), AUTO, strict=False).log_z)


def clique(size, table):
    return dict.fromkeys(combinations(range(size), 2), table)


@pytest.mark.parametrize(
    "model",
    [
        Potts(clique(8, 3 * np.eye(3)), [[0.05, 0, 0]] * 8),
        Ising(np.kron(np.eye(2), 1 - np.eye(8)), [0.8] * 8 + [0.01] * 8),
        BoltzmannMachine(dict.fromkeys(combinations(range(20), 3), 0.005)),
        BoltzmannMachine(dict.fromkeys(combinations(range(20), 3), 0.011)),
        Potts(clique(12, 0.28 * np.eye(4))),
    ],
    ids=["Potts", "two magnets", "three-body", "three-body, two phases", "Potts, near its transition"],
)
def test_other_phases_count_as_error(model):
    auto = solve(model, AUTO, strict=False)
    error = abs(auto.log_z - solve(model).log_z)
    assert auto.error_estimate / 30 < error < 3 * auto.error_estimate


@pytest.mark.parametrize("noise", [0, 0.03])
def test_the_weightiest_phase_is_found(noise):
    model, state, satisfied = planted_triples(60, 900, 0.08, noise)
    auto = solve(model, AUTO, strict=False)
    assert auto.log_z >= satisfied
    assert np.sign(auto.means).tolist() == state.tolist()


def test_a_start_keeps_its_phase_and_counts_the_better_one_as_error():
    model = Ising(0.3 * (1 - np.eye(12)), 0.2)
    auto = solve(model, AUTO, start=-1)
    assert auto.means.max() < 0
    assert auto.error_estimate == pytest.approx(solve(model).log_z - auto.log_z, rel=0.1)


def test_a_phase_that_no_search_could_find_is_refused():
    with pytest.raises(ConvergenceError, match="hide an ordered state"):
        solve(planted_triples(400, 1600, 0.22, 0.03)[0], AUTO)


def test_a_published_segmentation_model(data):
    auto = solve(read_model(data / "models" / "Segmentation_11.uai"), AUTO, strict=False)
    assert abs(auto.log_z + 55.253044) < min(0.1, 10 * auto.error_estimate)


def test_a_hopeless_model_is_refused_in_few_steps():
    random = np.random.default_rng(113)
    couplings = np.triu(random.standard_cauchy((10, 10)), 1) * 0.1
    solution = solve(Ising(couplings + couplings.T, random.normal(size=10)), AUTO, strict=False)
    assert not solution.converged
    assert solution.iterations < 1000


@pytest.mark.parametrize("model", [ensembles.sk(30, 0.4), ensembles.grid(30, coupling=0.3)], ids=repr)
def test_the_answer_does_not_depend_on_the_speed_of_the_machine(model, monkeypatch):
    usual, cost = solve(model, AUTO), program._cost
    monkeypatch.setattr(program, "_cost", lambda *given: (20 * cost(*given)[0], cost(*given)[1]))
    monkeypatch.setattr(program, "SPARSE_SECONDS", 20 * program.SPARSE_SECONDS)
    slow = solve(model, AUTO)
    assert (slow.message, slow.log_z) == (usual.message, pytest.approx(usual.log_z, rel=1e-13))


def test_the_series_of_one_pair_is_the_plefka_series_and_sums_to_bethe():
    terms = kernel("infogeo.symbolic.bethe.pair_series.terms_formula", 8)(0.3, -0.5, 0.1)
    np.testing.assert_allclose(terms, expand(8).evaluate([0.3, -0.5], {(0, 1): 0.1})[1:], rtol=1e-9)
    covariance = kernel("infogeo.symbolic.bethe.pair_series.covariance_formula")(0.3, -0.5, 0.1)
    assert 0.1 * covariance[0] == pytest.approx(np.arange(2, 9) @ np.array(terms), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2000, 2078))
def test_the_estimate_holds_on_mixed_models(seed):
    _, model, log_z = mixed_model(seed)
    auto = solve(model, AUTO, strict=False)
    assert not auto.converged or abs(auto.log_z - log_z) <= 10 * auto.error_estimate + 1e-12
