"""Bethe and TRW with unequal alphabets and forbidden states."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import TRW, Bethe, InputError, Plefka, Potts, ensembles, solutions, solve
from infogeo.forward.bethe.pairwise import pairwise
from infogeo.forward.bethe.tables import messages
from tests.strategies import isings

BOTH = pytest.mark.parametrize("method", [Bethe(), TRW()], ids=repr)
DIFFERENT = np.where(np.eye(3), -np.inf, 0)


@st.composite
def potts_models(draw, tree=False):
    """Warm or cold, with or without zero weights. One planted state stays allowed."""
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=6))
    scale, zeros = draw(st.sampled_from([1, 10, 1000])), draw(st.sampled_from([0, 0.3]))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    planted = random.integers(sizes)

    def table(*sites):
        shape = [sizes[site] for site in sites]
        forbidden = random.random(shape) < zeros
        forbidden[tuple(planted[list(sites)])] = False
        return np.where(forbidden, -np.inf, scale * random.uniform(-1, 1, shape))

    sites = range(len(sizes))
    pairs = [(child, int(random.integers(child))) for child in sites[1:]] if tree else combinations(sites, 2)
    return Potts({pair: table(*pair) for pair in pairs}, [table(site) for site in sites])


@BOTH
@given(potts_models(tree=True))
def test_exact_on_every_tree(method, model):
    solution, exact = solve(model, method), solve(model)
    assert solution.log_z == pytest.approx(exact.log_z, abs=1e-8)
    assert_allclose(solution.means, exact.means, atol=1e-9)
    assert_allclose(solution.covariance, exact.covariance, atol=1e-7)


@pytest.mark.parametrize(
    "name", ["table_factor", "cavity_factor", "message", "incoming", "site_belief", "cavity", "pair_belief"]
)
def test_the_messages_come_from_their_derivation(name, monkeypatch):
    random, true_kernel = np.random.default_rng(0), messages.kernel
    model = Potts({(i, i + 1): random.normal(size=(3, 3)) for i in range(3)}, random.normal(size=(4, 3)))

    def spoiled(wanted):
        formula = true_kernel(wanted)
        if wanted.endswith(f".{name}_formula"):
            return lambda *arguments: formula(*arguments) + 0.01 * formula(*arguments) ** 2
        return formula

    def error():
        point, _ = pairwise(model, "Bethe").iterate(np.ones(3), None, 1e-12, 200)
        return abs(point.upper_bound - solve(model).log_z)

    assert error() < 1e-10
    monkeypatch.setattr(messages, "kernel", spoiled)
    assert error() > 1e-5


@given(potts_models(), st.sampled_from([1, 5, None]))
def test_trw_is_a_bound_at_every_iteration(model, iterations):
    solution = solve(model, TRW(), max_iterations=iterations, strict=iterations is None)
    assert solution.bound == "upper"
    assert solve(model).log_z <= solution.log_z < np.inf


@given(potts_models())
def test_bethe_always_converges_and_respects_forbidden_states(model):
    solution = solve(model, Bethe())
    assert not solution.means[np.isinf(np.concatenate(model.fields))].any()
    assert_allclose([marginal.sum() for marginal in solution.marginals], 1)


@BOTH
@given(isings(coupling=0.3))
def test_two_states_are_spins(method, model):
    factors = list(model.factors())
    potts = Potts(dict(factors[model.size :]), [table for _, table in factors[: model.size]])
    spins, states = solve(model, method), solve(potts, method)
    assert states.log_z == pytest.approx(spins.log_z, abs=1e-8)
    assert_allclose(states.marginals, spins.marginals, atol=1e-8)
    assert_allclose(4 * states.covariance[1::2, 1::2], spins.covariance, atol=1e-7)


@given(potts_models())
def test_descent_reaches_the_same_bound(model):
    solution = solve(model, TRW())
    point, _ = pairwise(model, "TRW").descend(solution.rho, None, 1e-10, 200)
    assert point.upper_bound == pytest.approx(solution.log_z, abs=1e-6)


def test_optimal_rho_tightens_the_bound():
    random = np.random.default_rng(1)
    model = Potts({pair: random.normal(size=(3, 3)) * (1 + pair[0]) for pair in combinations(range(5), 2)})
    assert solve(model).log_z < solve(model, TRW("optimal")).log_z < solve(model, TRW()).log_z - 0.1


def test_a_ferromagnet_has_one_solution_for_each_state():
    edges = ensembles.grid(4, periodic=True).interactions()
    found = solutions(Potts({pair: 1.5 * np.eye(3) for pair, _ in edges}), Bethe(), starts=4)
    assert sorted(solution.marginals[0].argmax() for solution in found) == [0, 1, 2]
    assert min(solution.marginals[5].max() for solution in found) > 0.9


def test_colourings_of_a_cycle():
    model = Potts({(i, (i + 1) % 5): DIFFERENT for i in range(5)})
    assert solve(model, Bethe()).log_z == pytest.approx(5 * np.log(2))
    assert solve(model, TRW()).log_z >= np.log(30)


@pytest.mark.parametrize("method", [Bethe(), TRW(), Plefka(1), Plefka("auto")], ids=repr)
def test_contradictory_constraints_are_named(method):
    only_first = [0, -np.inf, -np.inf]
    with pytest.raises(InputError, match=r"allows no state.*'[ab]'"):
        solve(Potts({(0, 1): DIFFERENT}, [only_first, only_first], names="ab"), method)


@pytest.mark.parametrize(
    "start", [0.5, [[0.5, 0.5], [1, 0, 0, 0]], [1, 1, 1, 1, 0, 0], [[2, -1, 0], [1, 0, 0]]]
)
def test_a_start_must_be_marginals(start):
    with pytest.raises(InputError, match="marginal"):
        solve(Potts({(0, 1): DIFFERENT}), Bethe(), start=start)


@BOTH
def test_a_huge_penalty_is_a_forbidden_state(method):
    hard, soft = (
        Potts(dict.fromkeys(combinations(range(3), 2), np.maximum(DIFFERENT, floor)))
        for floor in (-np.inf, -1e30)
    )
    assert solve(soft, method).log_z == solve(hard, method).log_z


def test_huge_competing_weights_are_refused():
    with pytest.raises(InputError, match="Scale them down"):
        solve(Potts(dict.fromkeys(combinations(range(3), 2), 1e40 * (1 - np.eye(2))), [[0, 1e39]] * 3), TRW())


@pytest.mark.parametrize("states", [2, 8])
def test_a_potts_ferromagnet_is_found_in_its_stable_phase(states):
    # Eight states order at a first-order transition. With two, the fields make domains.
    pairs = [pair for pair, _ in ensembles.grid(16, periodic=True).interactions()]
    fields = np.zeros((256, states))
    fields[:, 0] = np.repeat([0.2, -0.14], 128) if states == 2 else 0
    model = Potts(dict.fromkeys(pairs, (2.4 if states == 2 else 1.4) * np.eye(states)), fields)
    ordered = solve(model, Bethe(), start=np.eye(states)[[0] * 256])
    assert solve(model, Bethe()).log_z == pytest.approx(ordered.log_z, abs=1e-8)
    assert ordered.log_z > solve(model, Bethe(), start=np.full((256, states), 1 / states)).log_z + 0.1


def test_a_table_that_couples_nothing_does_not_hinder_the_search_for_phases():
    triangle = dict.fromkeys(combinations(range(1, 4), 2), 2 * np.eye(2))
    loose = solve(Potts({(0, 1): np.zeros((2, 2)), **triangle}), Bethe())
    assert loose.log_z == pytest.approx(solve(Potts(triangle, np.zeros((4, 2))), Bethe()).log_z)
