"""An approximation given by its free energy alone gets the same solvers as a built-in one."""

import pickle

import numpy as np
import pytest
import sympy
from hypothesis import given

from infogeo import (
    DomainError,
    EdgeApproximation,
    InputError,
    Moments,
    Plefka,
    Potts,
    compare,
    ensembles,
    fit,
    inverse_formula,
    solve,
)
from tests.energies.terms import tap
from tests.strategies import isings, trees


def pair(m_i, m_j, J):
    """The exact free energy of two spins at fixed means, less their own entropies."""
    t, spread = sympy.tanh(2 * J), 1 - m_i**2 - m_j**2
    moment = (t * spread + 2 * m_i * m_j) / (1 + sympy.sqrt(1 - t * (t * spread + 2 * m_i * m_j)))
    cells = {(a, b): (1 + a * m_i + b * m_j + a * b * moment) / 4 for a in (1, -1) for b in (1, -1)}
    return J * moment - sum(
        p * sympy.log(4 * p / ((1 + a * m_i) * (1 + b * m_j))) for (a, b), p in cells.items()
    )


@given(isings(min_size=2, coupling=0.2))
def test_tap_written_as_an_edge_term_is_tap(model):
    ours, built_in = pickle.loads(pickle.dumps(solve(model, EdgeApproximation(tap)))), solve(model, Plefka(2))
    assert ours.log_z == pytest.approx(built_in.log_z, abs=1e-12)
    np.testing.assert_allclose(ours.covariance, built_in.covariance, atol=1e-8)
    fitted = fit(Moments(ours.means, ours.covariance), EdgeApproximation(tap)).model
    np.testing.assert_allclose(fitted.couplings, model.couplings, atol=1e-9)
    np.testing.assert_allclose(fitted.fields, model.fields, atol=1e-8)


@given(trees())
def test_the_exact_pair_term_is_exact_on_trees(model):
    ours, exact = solve(model, EdgeApproximation(pair)), solve(model)
    assert ours.log_z == pytest.approx(exact.log_z, abs=1e-10)
    np.testing.assert_allclose(ours.covariance, exact.covariance, atol=1e-7)


def test_large_models_and_comparisons():
    model = ensembles.grid(30, coupling=0.4)
    assert solve(model, EdgeApproximation(tap)).log_z == pytest.approx(
        solve(model, Plefka(2)).log_z, abs=1e-9
    )
    assert compare(ensembles.grid(3), [EdgeApproximation(tap, "Mine")])["Mine"].converged


def test_a_fit_with_no_real_solution_names_the_pair():
    with pytest.raises(DomainError, match=r"1 pair: \(0, 1\)"):
        fit([[1, 1], [1, 0], [0, 1], [0, 0]], EdgeApproximation(tap, "A_{2}"), weights=[1, 99, 99, 801])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (lambda a, b, J: J * a * b + J**2 * a, "swapped"),
        (lambda a, b, J: J * a * b * sympy.Symbol("beta"), "alone"),
        (lambda a, b, J: J * a * b + a**2 * b**2, "vanish"),
        (lambda a, b, J: sympy.Function("f")(J) * a * b, "alone"),
        (lambda a, b, J: np.tanh(J) * a * b, "SymPy's functions"),
        ("J*m_i*m_j", "function"),
    ],
)
def test_a_bad_term_is_named(term, message):
    with pytest.raises(InputError, match=message):
        solve(ensembles.grid(2), EdgeApproximation(term))


def test_potts_models_are_refused():
    with pytest.raises(InputError, match="Ising"):
        solve(Potts({(0, 1): np.eye(3)}), EdgeApproximation(tap))


@pytest.mark.parametrize(
    "term",
    [
        lambda a, b, J: sympy.erf(J) * a * b,
        lambda a, b, J: J * a * b + (sympy.sinh(J) / J - 1) * a**2 * b**2,
    ],
)
def test_special_functions_and_removable_singularities_are_fitted(term):
    model, method = ensembles.sk(4, 0.4, field=0.3), EdgeApproximation(term)
    found = solve(model, method)
    fitted = fit(Moments(found.means, found.covariance), method).model
    np.testing.assert_allclose(fitted.couplings, model.couplings, atol=1e-9)


def test_a_term_with_no_regular_root_prints_its_equation():
    assert "Cinv[i,j] = - J[i,j]^2" in inverse_formula(EdgeApproximation(lambda a, b, J: J**2 * a * b)).text()
    assert "Cinv[i,j] = 0" in inverse_formula(EdgeApproximation(lambda a, b, J: 0 * J)).text()


def test_an_equation_opens_with_no_plus_sign():
    formula = inverse_formula(EdgeApproximation(lambda a, b, J: -(J**3) * a * b))
    assert "Cinv[i,j] = J[i,j]^3" in formula.text()
    assert "&= J_{ij}^{3}" in formula.latex()
