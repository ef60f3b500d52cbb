import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

from infogeo import DomainError, Exact, InputError, Moments, TooLargeError, ensembles, fit, sample, solve
from tests.inverse.helpers import NOT_UNANIMOUS, counts, gap, moments_of
from tests.strategies import isings


@given(isings(coupling=1.0))
def test_exact_moments_give_back_the_model(model):
    fitted = fit(moments_of(model), Exact())
    assert gap(fitted.model, model) < 1e-7
    assert fitted.log_z == pytest.approx(solve(model).log_z, abs=1e-7)


@pytest.mark.parametrize(
    ("model", "known"),
    [
        (ensembles.grid(6, coupling=(0, 1.8)), True),
        (ensembles.chain(60, coupling=2), True),
        (ensembles.sk(22), False),
    ],
    ids=repr,
)
def test_many_spins_are_fitted_without_the_full_metric(model, known):
    assert gap(fit(moments_of(model), Exact(), model if known else None).model, model) < 1e-6


def has_finite_fit(patterns):
    """Whether some distribution with no zero has the patterns' moments, by linear programming."""
    size = patterns.shape[1]
    first, second = np.triu_indices(size, 1)

    def statistics(spins):
        return np.column_stack([np.ones(len(spins)), spins, spins[:, first] * spins[:, second]])

    table = statistics(np.array(list(product([-1, 1], repeat=size)))).T
    floor = np.column_stack([table, table.sum(axis=1)])
    return -linprog([0] * 2**size + [-1], A_eq=floor, b_eq=statistics(patterns).mean(axis=0)).fun > 1e-9


@pytest.mark.parametrize("algorithm", ["auto", "elimination"])
@pytest.mark.parametrize("seed", range(12))
def test_a_fit_is_refused_exactly_when_none_is_finite(seed, algorithm):
    patterns = np.random.default_rng(seed).choice([-1, 1], (14, 5))
    fitted = fit(patterns, Exact(algorithm), strict=False)
    assert fitted.converged == (not fitted.failed) == has_finite_fit(patterns)


@given(arrays(bool, (12, 4)), st.floats(0.1, 10))
def test_a_penalty_balances_the_gap_in_the_moments(bits, penalty):
    fitted = fit(np.vstack([bits, [[0] * 4, [1] * 4]]), Exact(), penalty=penalty)
    shortfall = fitted.moments.second_moments - moments_of(fitted.model).second_moments
    assert 14 * shortfall == pytest.approx(penalty * fitted.model.couplings, abs=1e-9)


def test_an_empty_cell_is_named_and_a_pseudocount_fills_it():
    with pytest.raises(DomainError, match=r"never occurs for 1 pair: \(0, 1\)"):
        fit(counts(3, 0, 2, 5), Exact())
    assert fit(counts(3, 0, 2, 5), Exact(), pseudocount=0.5).model.couplings[0, 1] == pytest.approx(
        0.683591877
    )


def test_a_hidden_boundary_names_only_its_own_pairs():
    data = [[*row, *rest] for row in NOT_UNANIMOUS for rest in product([0, 1], repeat=2)]
    with pytest.raises(DomainError, match=r"3 pairs: \(0, 1\), \(0, 2\), \(1, 2\)\."):
        fit(data, Exact())
    lenient = fit(data, Exact(), strict=False)
    assert (lenient.converged, len(lenient.failed)) == (False, 3)
    assert lenient.agreement().covariance_error < 1e-9


@pytest.mark.parametrize("algorithm", ["auto", "elimination"])
def test_moments_outside_the_polytope_are_refused(algorithm):
    with pytest.raises(InputError, match="No distribution"):
        fit(Moments(np.zeros(3), 1.45 * np.eye(3) - 0.45), Exact(algorithm))


@pytest.mark.parametrize(
    ("moments", "cause"),
    [
        (Moments([0.8, -0.8], [[0.36, 0.3], [0.3, 0.36]]), "negative probability"),
        (Moments([0, 0], 4 * np.eye(2)), "1 − m²"),
    ],
)
def test_moments_that_are_not_of_spins_are_refused(moments, cause):
    with pytest.raises(InputError, match=cause):
        fit(moments, Exact())


@pytest.mark.parametrize("algorithm", ["auto", "elimination"])
def test_the_standard_error_of_a_pair_is_that_of_its_log_odds_ratio(algorithm):
    table = np.array([30, 10, 20, 50])
    errors = pickle.loads(pickle.dumps(fit(counts(*table), Exact(algorithm)))).standard_errors
    assert [errors.couplings[0, 1], *errors.fields] == pytest.approx(
        [np.sqrt(np.sum(1 / table)) / 4] * 3, rel=1e-7
    )


def test_standard_errors_predict_the_scatter_of_fits():
    model = ensembles.sk(4, 1.0, field=0.5)
    fits = [fit(sample(model, 2000, seed=seed), Exact()) for seed in range(100)]
    scatter = np.std([each.model.couplings for each in fits], axis=0)
    assert scatter == pytest.approx(fits[0].standard_errors.couplings, rel=0.25)


def test_standard_errors_need_a_count():
    with pytest.raises(InputError, match="number of samples"):
        _ = fit(moments_of(ensembles.sk(3)), Exact()).standard_errors


@pytest.mark.parametrize("size", [45, 300])
def test_too_many_spins_are_refused(size):
    with pytest.raises(TooLargeError, match="Pseudolikelihood"):
        fit(Moments(np.zeros(size), np.eye(size)), Exact())
