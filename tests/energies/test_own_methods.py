"""A method that only states its free energy gets every solver, fit, printout and command."""

import itertools
import json
import pickle
import re

import networkx
import numpy as np
import pytest
import sympy
from hypothesis import given

from infogeo import (
    TRW,
    Approximation,
    Bethe,
    ConvergenceError,
    EdgeApproximation,
    FreeEnergy,
    InputError,
    Ising,
    LocalApproximation,
    Moments,
    Plefka,
    TooLargeError,
    check_claims,
    compare,
    ensembles,
    fit,
    inverse_formula,
    solutions,
    solve,
    write_model,
)
from infogeo.energies.copies import copies
from infogeo.symbolic.local_terms import stated_terms
from tests.energies.terms import tap
from tests.strategies import isings


def ring(m, J, size):
    return sympy.prod(J[k, (k + 1) % size] * (1 - m[k] ** 2) for k in range(size))


class ThirdOrder(LocalApproximation):
    def terms(self, m, J):
        triple = 2 * J[0, 1] ** 3 * m[0] * m[1] * (1 - m[0] ** 2) * (1 - m[1] ** 2) / 3
        return [tap(m[0], m[1], J[0, 1]) + triple, ring(m, J, 3)]


class Loops(Bethe):
    def terms(self, m, J):
        return [*super().terms(m, J), ring(m, J, 3), ring(m, J, 4)]


class MatrixEnergy(FreeEnergy):
    """TAP, written with matrices."""

    def interaction(self, means):
        J, L = self.strength * self.model.dense(), 1 - means**2
        return means @ J @ means / 2 + L @ J**2 @ L / 4, J @ means - means * (J**2 @ L)

    def hessian(self, means):
        J = self.strength * self.model.dense()
        return J + 2 * J**2 * np.outer(means, means) - np.diag(J**2 @ (1 - means**2))


class Matrices(Approximation):
    def free_energy(self, model):
        return MatrixEnergy(model)


def general(method):
    """The method's free energy, without its fast paths."""

    class General(Approximation):
        def free_energy(self, model):
            return method.free_energy(model)

    return General()


@pytest.mark.parametrize(("own", "built_in"), [(ThirdOrder(), Plefka(3)), (Matrices(), Plefka(2))])
@given(model=isings(min_size=2, coupling=0.15))
def test_a_series_written_by_hand_is_the_derived_one(own, built_in, model):
    ours, theirs = pickle.loads(pickle.dumps(solve(model, own))), solve(model, built_in)
    assert ours.log_z == pytest.approx(theirs.log_z, abs=1e-12)
    np.testing.assert_allclose(ours.covariance, theirs.covariance, atol=1e-8)
    fitted = fit(Moments(ours.means, ours.covariance), own).model
    np.testing.assert_allclose(fitted.dense(), model.dense(), atol=1e-9)
    np.testing.assert_allclose(fitted.fields, model.fields, atol=1e-8)


@pytest.mark.parametrize("method", [Bethe(), TRW(), TRW(0.7)])
@given(model=isings(min_size=2, coupling=0.2))
def test_message_passing_finds_the_minimum_of_its_free_energy(method, model):
    ours, fast = solve(model, general(method)), solve(model, method)
    assert ours.log_z == pytest.approx(fast.log_z, abs=1e-9)
    np.testing.assert_allclose(ours.covariance, fast.covariance, atol=1e-7)


@pytest.mark.parametrize("method", [Plefka(1), Plefka(2), Bethe()])
def test_each_closed_form_matches_the_hessian_of_its_free_energy(method):
    exact = solve(ensembles.sk(6, 0.5, field=0.3))
    moments = Moments(exact.means, exact.covariance)
    ours, closed = fit(moments, general(method)).model, fit(moments, method).model
    np.testing.assert_allclose(ours.dense(), closed.dense(), atol=1e-10)
    np.testing.assert_allclose(ours.fields, closed.fields, atol=1e-10)


@pytest.mark.parametrize("side", [4, 10])
def test_loops_added_to_bethe_are_not_lost_to_its_fast_path(side):
    model = ensembles.grid(side, coupling=0.3)
    table = compare(model, [Bethe(), Loops()])
    assert abs(table["Loops"].log_z_error) < abs(table["Bethe"].log_z_error) / 3
    found = table["Loops"].solution
    fitted = fit(Moments(found.means, found.covariance), Loops(), edges=model).model
    np.testing.assert_allclose(fitted.dense(), model.dense(), atol=1e-9)
    assert "sum(distinct(i, j, k, l)" in inverse_formula(Loops()).text()
    assert len(solutions(model, Loops(), starts=2)) == 1


def test_terms_are_never_ignored():
    class Mixin:
        terms = ThirdOrder.terms

    class Mixed(Mixin, Bethe):
        pass

    model = ensembles.sk(5, 0.5, field=0.3)
    assert solve(model, Mixed()).log_z == solve(model, ThirdOrder()).log_z
    with pytest.raises(InputError, match="would not be used"):
        type("Reweighted", (Mixin, TRW), {})


def test_own_terms_get_the_safeguards_of_the_series_and_not_those_of_naive_mean_field():
    ended = 0
    for seed in range(12):
        model = ensembles.sk(6, 4.0, field=1.5, seed=seed)
        ours, built_in = (solve(model, method, strict=False) for method in (ThirdOrder(), Plefka(3)))
        assert (ours.converged, ours.in_range) == (built_in.converged, built_in.in_range)
        if ours.converged:
            np.testing.assert_allclose(ours.means, built_in.means, atol=1e-7)
        else:
            ended += 1
            with pytest.raises(ConvergenceError, match="connected to weak coupling"):
                solve(model, ThirdOrder())
    assert ended


def path(m, J):
    return J[0, 1] * J[1, 2] * m[0] * m[1] ** 2 * m[2]


def paw(m, J):
    return ring(m, J, 3) * J[2, 3] * m[3]


def star(m, J):
    return J[0, 3] * J[1, 3] * J[2, 3] * m[0] * m[1] * m[2] * m[3]


@pytest.mark.parametrize("shape", [path, paw, star, lambda m, J: ring(m, J, 4), lambda m, J: ring(m, J, 5)])
def test_every_copy_of_a_graph_is_found_once(shape):
    (term,) = stated_terms(shape)
    graph = networkx.gnp_random_graph(9, 0.5, seed=1)
    first, second = np.array(graph.edges).T
    sites, edges = copies(term.edges, term.automorphisms, 9, first, second)
    matcher = networkx.isomorphism.GraphMatcher(graph, networkx.Graph(term.edges))
    count = sum(1 for _ in matcher.subgraph_monomorphisms_iter()) / len(term.automorphisms)
    assert len({frozenset(copy) for copy in zip(*edges, strict=True)}) == len(sites[0]) == count > 0
    for (a, b), edge in zip(term.edges, edges, strict=True):
        assert (np.sort([sites[a], sites[b]], axis=0) == [first[edge], second[edge]]).all()


def printed_value(text, name, model, means, **outer):
    """The right side of a printed equation, by brute force."""
    right = re.search(rf"^{re.escape(name)} = (.*(?:\n .*)*)", text, re.MULTILINE)[1].replace("^", "**")
    known = {"m": means, "L": 1 - means**2, "J": model.dense(), "atanh": np.arctanh, **outer}
    known |= {"log": np.log, "sqrt": np.sqrt, "tanh": np.tanh}
    i, j = np.indices((model.size, model.size))
    for defined, value in re.findall(r"^([tcu])\[i,j\] = (.*(?:\n .*)*)", text, re.MULTILINE):
        known[defined] = eval(f"({value.replace('^', '**')})", known | {"i": i, "j": j})

    def total(match):
        inner = [index for index in match[1].split(", ") if index not in outer]
        others = itertools.permutations(set(range(model.size)) - set(outer.values()), len(inner))
        return f"({sum(eval(match[2], known | dict(zip(inner, at, strict=True))) for at in others)})"

    return eval(re.sub(r"sum\(distinct\((.*?)\), (.*)\)", total, right).replace("\n", ""), known)


@pytest.mark.parametrize("base", [ThirdOrder, Bethe])
def test_the_printed_equations_are_those_that_the_fit_solves(base):
    class Shapes(base):
        def terms(self, m, J):
            return [*super().terms(m, J), path(m, J), paw(m, J), star(m, J), ring(m, J, 4)]

    model = ensembles.sk(5, 0.4, field=0.5)
    found, text = solve(model, Shapes()), inverse_formula(Shapes()).text()
    inverse = np.linalg.inv(found.covariance)
    assert printed_value(text, "Cinv[i,j]", model, found.means, i=1, j=3) == pytest.approx(inverse[1, 3])
    assert printed_value(text, "field[i]", model, found.means, i=2) == pytest.approx(model.fields[2])


def test_a_quadratic_edge_term_has_a_closed_form(tmp_path):
    ours = inverse_formula(EdgeApproximation(tap))
    assert sympy.simplify(ours.coupling - inverse_formula(Plefka(2)).coupling) == 0
    (tmp_path / "claims.txt").write_text(ours.text())
    assert check_claims(tmp_path / "claims.txt")
    with pytest.raises(InputError, match="no formula"):
        inverse_formula(Matrices())


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (lambda m, J: [J[1, 2] * m[1] * m[2]], "numbered from 0"),
        (lambda m, J: [J[0, 1] * J[2, 3]], "must join"),
        (lambda m, J: [J[0, 1] * m[2]], "must join"),
        (lambda m, J: [ring(m, J, 3) * J[0, 1]], "swapped"),
        (lambda m, J: [J[0, 1] + ring(m, J, 3)], "vanish"),
        (lambda m, J: [ring(m, J, 7)], "0 to 5"),
        (lambda m, J: [3], "SymPy expression"),
    ],
)
def test_a_bad_term_is_named(terms, message):
    with pytest.raises(InputError, match=message):
        stated_terms(terms)


def test_too_many_copies_are_refused():
    with pytest.raises(TooLargeError, match="places"):
        solve(Ising((1 - np.eye(500)) / 1000), ThirdOrder())


def test_the_commands_take_a_method_from_a_file(cli, tmp_path):
    program, model = tmp_path / "mine.py", ensembles.sk(5, 0.3)
    program.write_text(
        "from infogeo import LocalApproximation\n"
        "class Mine(LocalApproximation):\n"
        "    def terms(self, m, J):\n"
        "        return [J[0, 1] * m[0] * m[1], J[0, 1] * J[1, 2] * J[0, 2] * m[0] * m[1] * m[2]]\n"
    )
    write_model(model, tmp_path / "model.npz")
    np.save(tmp_path / "data.npy", np.random.default_rng(0).integers(2, size=(200, 5)))
    solved = json.loads(cli("solve", tmp_path / "model.npz", "--method", program, "--json").out)
    assert (solved["method"], solved["converged"]) == ("Mine", True)
    assert "Mine" in cli("compare", "--method", program).out
    assert (
        json.loads(cli("fit", tmp_path / "data.npy", "--method", program, "--json").out)["method"] == "Mine"
    )
    assert "J[j,k]" in cli("derive", "--inverse", program).out
    program.write_text("from infogeo import Bethe\n")
    assert "must define one subclass" in cli("compare", "--method", program).err
