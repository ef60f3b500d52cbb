"""Laws that tie the forward methods to each other and to the exact answer."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import TRW, Bethe, Exact, Ising, Plefka, ensembles, solve
from infogeo.forward.bethe.spins import cavity
from tests.strategies import isings, trees

METHODS = [Exact(), Plefka(1), Plefka(2), Plefka(4), Bethe(), TRW(), TRW("uniform"), TRW(0.5)]


def assert_same(solution, exact, tolerance=1e-9):
    assert solution.log_z == pytest.approx(exact.log_z, abs=tolerance, rel=1e-13)
    assert_allclose(solution.means, exact.means, atol=tolerance, rtol=0)
    assert_allclose(solution.covariance, exact.covariance, atol=10 * tolerance, rtol=0)


@pytest.mark.parametrize("method", [Bethe(), TRW()], ids=repr)
@given(st.one_of(trees(), trees(coupling=20, field=5), trees(coupling=500, field=300)))
def test_exact_on_every_tree(method, model):
    assert_same(solve(model, method), solve(model))


@pytest.mark.parametrize(
    "name", ["message", "edge", "site", "hessian", "deviation", "incoming", "site_belief", "cavity"]
)
def test_a_wrong_coefficient_breaks_exactness_on_trees(name, monkeypatch):
    true_kernel = cavity.kernel

    def spoiled(wanted):
        if not wanted.endswith(f".{name}_formula"):
            return true_kernel(wanted)
        return lambda *arguments: (1 + 1e-5) * np.array(true_kernel(wanted)(*arguments))

    # The strong coupling keeps this model on the path that uses all of these kernels.
    model = Ising({(0, 1): 0.7, (1, 2): -0.4, (2, 3): 30.0}, [0.3, -0.2, 0.5, 0.1])
    assert_same(solve(model, Bethe()), solve(model))
    monkeypatch.setattr(cavity, "kernel", spoiled)
    with pytest.raises(AssertionError):
        assert_same(solve(model, Bethe()), solve(model))


@st.composite
def lopsided(draw):
    """A clique with a long, weak tail, on which uniform ρ is not valid."""
    core, tail = draw(st.integers(3, 5)), draw(st.integers(1, 12))
    strong, weak = draw(st.floats(0.1, 2)), draw(st.floats(0.01, 0.2))
    clique = dict.fromkeys(combinations(range(core), 2), strong)
    return Ising(clique | {(i, i + 1): weak for i in range(core - 1, core + tail)})


@given(st.one_of(isings(), isings(coupling=15, field=3), lopsided()))
def test_naive_and_trw_bracket_the_exact_answer(model):
    naive, exact, trw = (solve(model, method) for method in (Plefka(1), Exact(), TRW()))
    assert (naive.bound, trw.bound) == ("lower", "upper")
    assert naive.log_z - 1e-12 <= exact.log_z <= trw.log_z


@given(isings(coupling=5), st.integers(1, 3))
def test_trw_is_a_bound_before_it_converges(model, iterations):
    early = solve(model, TRW(), max_iterations=iterations, strict=False)
    assert early.bound == "upper"
    assert early.log_z >= solve(model, TRW()).log_z - 1e-8


@given(isings(coupling=2))
def test_optimal_rho_tightens_the_bound(model):
    best = solve(model, TRW("optimal"))
    assert solve(model).log_z <= best.log_z <= solve(model, TRW()).log_z
    assert solve(model, TRW(best.rho)).bound == "upper"


@pytest.mark.parametrize("method", METHODS, ids=repr)
@given(isings(coupling=0.1), st.data())
def test_results_follow_relabelling_and_spin_flips(method, model, data):
    order = np.array(data.draw(st.permutations(range(model.size))))
    signs = np.array([data.draw(st.sampled_from([-1, 1])) for _ in order])
    gauge = np.outer(signs, signs)
    image = Ising(gauge * model.dense()[order][:, order], signs * model.fields[order])
    before, after = solve(model, method), solve(image, method)
    assert after.log_z == pytest.approx(before.log_z, abs=1e-9)
    assert_allclose(after.means, signs * before.means[order], atol=1e-9)
    assert_allclose(after.covariance, gauge * before.covariance[order][:, order], atol=1e-8)


@pytest.mark.parametrize("method", [Bethe(), TRW()], ids=repr)
@pytest.mark.parametrize("side", [3, 14])
def test_means_and_covariance_are_derivatives_of_log_z(method, side):
    model, step = ensembles.grid(side, coupling=0.6, field=0.4, seed=5), 1e-5
    nudge = step * np.eye(model.size)[4]
    up, down = (
        solve(Ising(model.couplings, model.fields + d), method, tolerance=1e-13) for d in (nudge, -nudge)
    )
    solution = solve(model, method)
    assert (up.log_z - down.log_z) / (2 * step) == pytest.approx(solution.means[4], abs=1e-7)
    assert_allclose((up.means - down.means) / (2 * step), solution.covariance[4], atol=1e-7)
