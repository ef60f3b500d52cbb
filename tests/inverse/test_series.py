from itertools import permutations
from math import prod

import numpy as np
import pytest

from infogeo import CorrelationSeries, TooLargeError, ensembles, fit
from infogeo.inverse.response.correlation_series import entropy_derivatives
from infogeo.symbolic.inverse.correlation_series import coupling_terms, entropy_terms
from tests.inverse.exact_series import parameter_series, rational_moments
from tests.inverse.helpers import counts, gap, moments_of

ORDERS = [*range(1, 7), *(pytest.param(order, marks=pytest.mark.slow) for order in (7, 8))]


def total(terms, means, covariances):
    """The sum of terms over distinct sites, with any roots held at sites 0 and 1."""
    values = {"m": means, "L": [1 - mean**2 for mean in means]}
    scaled = covariances / np.outer(values["L"], values["L"])

    def value(polynomial, sites):
        return sum(
            n * prod(values[name][sites[v]] ** p for name, (v,), p in powers) for n, powers in polynomial
        )

    return sum(
        term.weight
        * prod(value(polynomial, sites) ** power for polynomial, power in term.factors)
        * prod(scaled[sites[a], sites[b]] for a, b in term.diagram.edges)
        for term in terms
        for sites in permutations(range(len(means)), term.diagram.size)
        if all(sites[root] == place for place, root in enumerate(term.roots))
    )


@pytest.mark.parametrize("order", ORDERS)
def test_the_compiled_series_equals_the_exact_one(order):
    means, covariances = rational_moments(order + 1, seed=order)
    fields, couplings = (series.astype(float) for series in parameter_series(means, covariances, order + 1))
    means = np.array(means, float)
    by_covariance, by_mean = entropy_derivatives(means, covariances.astype(float), order)
    assert -np.triu(by_covariance[-1], 1) == pytest.approx(np.triu(couplings[order], 1), rel=1e-10)
    assert -by_mean[-1] - couplings[-1] @ means == pytest.approx(fields[-1], rel=1e-10)


@pytest.mark.parametrize("order", range(1, 7))
def test_the_printed_couplings_equal_the_exact_ones_in_rationals(order):
    means, covariances = rational_moments(order + 1, seed=1)
    assert (
        total(coupling_terms(order), means, covariances)
        == parameter_series(means, covariances, order)[1][-1, 0, 1]
    )


@pytest.mark.parametrize(
    "order", [2, 3, 4, 5, *(pytest.param(order, marks=pytest.mark.slow) for order in (6, 7))]
)
def test_the_printed_entropy_equals_the_exact_one_in_rationals(order):
    """By Euler's theorem, k S_k = −Σ_{i<j} C_ij J_ij, with the J of order k − 1."""
    means, covariances = rational_moments(order, seed=2)
    couplings = parameter_series(means, covariances, order - 1)[1][-1]
    assert total(entropy_terms(order), means, covariances) == -np.sum(couplings * covariances) / (2 * order)


@pytest.mark.parametrize("order", range(1, 7))
def test_the_error_of_a_fit_is_of_the_next_order(order):
    models = [ensembles.sk(6, beta, field=0.6) for beta in (0.04, 0.02)]
    errors = [gap(fit(moments_of(model), CorrelationSeries(order)).model, model) for model in models]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.3)


def test_a_series_that_diverges_says_so():
    assert "not converging" in fit(counts(20, 5, 5, 970), CorrelationSeries(4)).notes[0]
    assert not fit(counts(6, 4, 4, 6), CorrelationSeries(3)).notes


def test_an_order_out_of_reach_is_refused():
    with pytest.raises(TooLargeError, match="order 8"):
        fit(counts(6, 4, 4, 6), CorrelationSeries(20))
