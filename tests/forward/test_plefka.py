"""The Plefka solver: its order of accuracy, its branch and its minima."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from infogeo import (
    BoltzmannMachine,
    ConvergenceError,
    DomainError,
    Ising,
    Plefka,
    Potts,
    TooLargeError,
    compare,
    ensembles,
    expand,
    read_model,
    solve,
)
from infogeo.exact.precise import solve_precisely
from tests.strategies import isings

AUTO = Plefka("auto")


def scaled(model, strength):
    if isinstance(model, Ising):
        return Ising(model.couplings * strength, model.fields)
    return type(model)({key: value * strength for key, value in model.couplings.items()}, model.fields)


def error_order(model, order):
    """The power of the couplings with which the error falls, at the weakest ones that floats resolve."""
    strength = 10 ** (-8.5 / (order + 1))
    errors = [
        solve(weak, Plefka(order), tolerance=1e-13).log_z - solve_precisely(weak).log_z
        for weak in (scaled(model, strength), scaled(model, strength / 2))
    ]
    return np.log2(float(abs(errors[0] / errors[1])))


@settings(max_examples=40)
@given(isings(min_size=2, max_size=5), st.integers(1, 6))
def test_the_error_of_order_k_falls_as_the_next_power(model, order):
    # Away from chance zeros of the leading error term, at the means of the uncoupled spins.
    terms = expand(order + 2).evaluate(np.tanh(model.fields), model)
    assume(abs(terms[order]) > 0.02)
    assert error_order(model, order) == pytest.approx(order + 1, abs=0.5)


def test_a_wrong_coefficient_spoils_the_order(monkeypatch):
    from infogeo.series.compiled import Series

    right, slip = Series.with_gradients, np.array([1, 1, 1.1, 1])
    model = ensembles.sk(4, 2, field=1)
    assert error_order(model, 4) == pytest.approx(5, abs=0.5)
    monkeypatch.setattr(
        Series, "with_gradients", lambda s, m: (right(s, m)[0] * slip, right(s, m)[1] * slip[:, None])
    )
    assert error_order(model, 4) == pytest.approx(3, abs=0.5)


def random_machine(seed):
    random = np.random.default_rng(seed)
    scopes = [scope for size in (2, 3) for scope in combinations(range(4), size)]
    return BoltzmannMachine({scope: random.normal() for scope in scopes}, random.normal(size=4) / 2)


def random_potts(seed):
    random, states = np.random.default_rng(seed), (2, 3, 4)
    tables = {(i, j): 2 * random.normal(size=(states[i], states[j])) for i, j in combinations(range(3), 2)}
    return Potts(tables, [random.normal(size=2), random.normal(size=3), [0, -np.inf, 0.5, 1]])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("model", [random_machine(0), random_potts(0)], ids=repr)
def test_machines_and_potts_models_have_the_same_orders(model, order):
    assert error_order(model, order) == pytest.approx(order + 1, abs=0.5)


@pytest.mark.parametrize(
    "method",
    [
        Plefka(1),
        Plefka(3),
        pytest.param(Plefka(5), marks=pytest.mark.slow),
        pytest.param(AUTO, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "model", [ensembles.sk(6, 0.1), scaled(random_machine(1), 0.03), scaled(random_potts(1), 0.03)], ids=repr
)
def test_the_covariance_is_close_and_solutions_pickle(model, method):
    solution, exact = pickle.loads(pickle.dumps(solve(model, method))), solve(model)
    tolerance = 2e-2 if method.order == 1 else 3e-4
    np.testing.assert_allclose(solution.means, exact.means, atol=tolerance)
    np.testing.assert_allclose(solution.covariance, exact.covariance, atol=tolerance)


def test_the_covariance_is_the_response_of_the_means():
    model, nudge = ensembles.sk(6, 0.6, field=0.5), 1e-5 * np.eye(6)[2]
    up, down = (
        solve(Ising(model.couplings, model.fields + s * nudge), Plefka(5), tolerance=1e-13) for s in (1, -1)
    )
    np.testing.assert_allclose(
        solve(model, Plefka(5)).covariance[2], (up.means - down.means) / 2e-5, atol=1e-7
    )


@settings(max_examples=60)
@given(isings(coupling=1), st.sampled_from([1, 5, 100, 1e6]))
def test_naive_mean_field_always_converges_to_a_lower_bound(model, strength):
    model = scaled(model, strength)
    solution = solve(model, Plefka(1))
    assert solution.bound == "lower"
    assert solution.log_z <= solve(model).log_z + 1e-12 * max(1, abs(solution.log_z))
    np.testing.assert_allclose(
        solution.means, np.tanh(model.fields + model.couplings @ solution.means), atol=1e-9
    )


def test_two_spins_leave_the_saddle():
    solution = solve(Ising({(0, 1): -2}), Plefka(1))
    assert solution.means == pytest.approx([0.957504, -0.957504], abs=1e-6)
    assert solution.log_z == pytest.approx(2.039342, abs=1e-6)
    assert solve(Ising({(0, 1): -2}), Plefka(1), start=[-0.5, 0.5]).means == pytest.approx(-solution.means)


@pytest.mark.parametrize(("size", "order"), [(16, 1), (60, 5), (150, 1), (150, 2), (150, 4)])
def test_no_order_stops_on_the_saddle_of_a_ferromagnet(size, order):
    model = Ising(1.3 / size * (1 - np.eye(size)))
    assert np.linalg.eigvalsh(expand(order).hessian(np.zeros(size), model)).max() > 1
    solution = solve(model, Plefka(order))
    assert np.abs(solution.means).min() > 0.5
    assert np.linalg.eigvalsh(solution.covariance).min() > 0


@pytest.mark.parametrize("order", [1, 2])
def test_with_no_field_the_symmetry_breaks_the_same_way_everywhere(order):
    model = ensembles.random_graph(400, 20, coupling=(0.05, 0.15), field=0)
    flips = np.random.default_rng(0).choice([-1.0, 1.0], 400)
    means = solve(Ising(model.dense() * np.outer(flips, flips)), Plefka(order)).means
    assert abs(np.sign(means) @ flips) == 400


@pytest.mark.parametrize("size", [30, 400])
def test_a_cold_chain_has_no_domain_walls(size):
    solution = solve(ensembles.chain(size, coupling=(5, 5), field=0), Plefka(1))
    assert solution.log_z == pytest.approx(5 * (size - 1), abs=1e-3)


def test_naive_mean_field_outlasts_creeping_domain_walls():
    model = ensembles.grid(60, coupling=(0.3, 0.3), field=0)
    start = np.random.default_rng(0).uniform(-1, 1, model.size)
    assert solve(model, Plefka(1), start=start).residual <= 1e-10


def small_steps(model, order):
    """The branch by brute force, or None where it jumps."""
    means = np.tanh(model.fields)
    for strength in np.linspace(0, 1, 101)[1:]:
        previous, means = means, solve(scaled(model, strength), Plefka(order), start=means).means
        if np.abs(means - previous).max() > 0.1:
            return None
    return means


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_fixed_order_stays_on_the_branch_from_weak_coupling(order):
    models = [ensembles.sk(6, 1.6, field=0.6, seed=seed) for seed in range(8)]
    branches = [(model, means) for model in models if (means := small_steps(model, order)) is not None]
    assert len(branches) >= 3
    for model, means in branches:
        np.testing.assert_allclose(solve(model, Plefka(order)).means, means, atol=1e-7)


@settings(max_examples=15)
@given(isings(min_size=2, max_size=2, coupling=2.5), st.sampled_from([2, 4, 6]))
@example(Ising({(0, 1): 1.68}, [0.78, 0.38]), 2)
def test_a_nearer_minimum_does_not_draw_the_solver_off_its_branch(model, order):
    means = small_steps(model, order)
    assume(means is not None and model.fields.all() and np.ptp(np.abs(model.fields)) > 0)
    np.testing.assert_allclose(solve(model, Plefka(order)).means, means, atol=1e-7)


@pytest.mark.parametrize("coupling", [1.2, 1.5, 1.6, 1.9])
def test_a_high_order_follows_its_branch_through_a_soft_spot(coupling):
    model = Ising({(0, 1): coupling}, [0.64, 0.4])
    means = solve(model, Plefka(6)).means
    np.testing.assert_allclose(means, small_steps(model, 6), atol=1e-7)
    assert coupling != 1.6 or means == pytest.approx([0.933, 0.926], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "order"),
    [
        (Ising(-1.5 * (1 - np.eye(8))), 2),
        (Ising(-1.5 * (1 - np.eye(8))), 4),
        (Ising({(0, 1): 3.0}), 2),
        (Potts({(0, 1): 12 * np.eye(3)}), 2),
        (BoltzmannMachine({(0, 1, 2): 4.0}), 2),
    ],
    ids=repr,
)
def test_a_value_that_no_model_could_have_is_marked(model, order):
    solution = solve(
        model, Plefka(order), start=0 if model.size != 2 or isinstance(model, Ising) else [1 / 3] * 6
    )
    assert solution.log_z > solve(model).log_z
    assert not solution.in_range
    assert "outside the range" in solution.message
    assert "OUT OF RANGE" in solution.summary()


def test_compare_marks_tap_on_a_published_grid(data):
    table = compare(read_model(data / "models" / "Grids_11.uai"), [Plefka(1), Plefka(2)], exact_seconds=0)
    assert [row["in_range"] for row in table.records()] == [True, True, False]
    assert "out of range" in repr(table)


@given(isings(coupling=0.15), st.integers(1, 4))
def test_weak_couplings_are_in_range(model, order):
    assert solve(model, Plefka(order)).in_range


def test_the_end_of_a_branch_is_reported():
    model = ensembles.sk(6, 2.5, field=0.6, seed=5)
    assert small_steps(model, 4) is None
    with pytest.raises(ConvergenceError, match="branch ends at 0"):
        solve(model, Plefka(4))
    assert not solve(model, Plefka(4), strict=False).converged


def test_running_out_of_iterations_is_reported():
    with pytest.raises(ConvergenceError, match="after 2 iterations"):
        solve(ensembles.sk(100, 0.5), Plefka(2), max_iterations=2)


def test_the_large_model_path_agrees_with_newtons(monkeypatch):
    model = ensembles.sk(20, 0.7, field=0.5)
    newton = solve(model, Plefka(3))
    monkeypatch.setattr("infogeo.energies.base.NEWTON_SIZE", 0)
    np.testing.assert_allclose(solve(model, Plefka(3)).means, newton.means, atol=1e-8)


def test_hubs_with_many_leaves_cost_no_more_than_their_edges():
    couplings = {(hub, 3 + 20 * hub + leaf): 0.01 * leaf for hub in range(3) for leaf in range(20)}
    small = Ising(couplings | {(0, 1): 0.2, (1, 2): -0.3, (0, 2): 0.1}, 0.1)
    split, whole = solve(small, Plefka(5)), solve(Ising(small.dense(), 0.1), Plefka(5))
    assert split.log_z == pytest.approx(whole.log_z, rel=1e-13)
    np.testing.assert_allclose(split.covariance, whole.covariance, atol=1e-9)
    star = Ising({(0, leaf): 0.001 for leaf in range(1, 50_000)}, 0.001)
    assert solve(star, Plefka(4)).log_z == pytest.approx(solve(star).log_z, abs=1e-5)


def test_forbidden_pairs_and_huge_orders_are_refused_by_name():
    with pytest.raises(DomainError, match=r"Sites 0 and 1 forbid the pair of states \(0, 0\)"):
        solve(Potts({(0, 1): [[-np.inf, 0], [0, 0]]}), Plefka(2))
    with pytest.raises(TooLargeError, match="limit"):
        solve(ensembles.sk(4), Plefka(13))
    with pytest.raises(DomainError, match="overflows"):
        solve(Ising({(0, 1): 1e100}), Plefka(4))


def test_the_published_naive_error_of_testfast(data):
    model = read_model(data / "models" / "testfast.fg")
    assert solve(model, Plefka(1)).log_z - 14.32823328 == pytest.approx(-1.235, abs=5e-4)


@pytest.mark.parametrize("method", [Plefka(1), Plefka(4), AUTO], ids=str)
@pytest.mark.parametrize("fields", [[], [0.5], [900.0, 0.0]], ids=str)
def test_uncoupled_spins_are_exact(method, fields):
    model = Ising({}, fields, offset=2)
    assert solve(model, method).log_z == pytest.approx(2 + np.logaddexp(fields, np.negative(fields)).sum())
