"""Mappings, Series and data frames go into the geometry by label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from infogeo import InputError, Ising, Potts, geometry, solve

Q = Ising({("a", "b"): 0.5, ("b", "c"): -0.3}, {"a": 0.1, "b": 0.2, "c": -0.4})
MEANS = pd.Series(solve(Q).means, Q.names)
FRAME = pd.DataFrame(Q.dense(), Q.names, Q.names)


@pytest.mark.parametrize("means", [MEANS[::-1], MEANS[::-1].to_dict()], ids=["Series", "dict"])
@pytest.mark.parametrize(
    "couplings",
    [Q, FRAME.iloc[[1, 0, 2]], {("a", "b"): 0.5, ("c", "b"): -0.3}],
    ids=["model", "frame", "dict"],
)
def test_from_mixed(means, couplings):
    found = geometry.from_mixed(means, couplings)
    assert dict(zip(found.names, found.fields, strict=True)) == pytest.approx({"a": 0.1, "b": 0.2, "c": -0.4})


def test_from_mixed_for_potts_sites_and_states():
    q = Potts({(0, 1): [[1, 0, 0], [0, 0.5, 0], [0.2, 0, 0]]}, [[0, 1, 0], [0.3, 0, 0]], names="xy")
    marginals = pd.DataFrame(solve(q).means.reshape(2, 3), list("xy")).iloc[::-1, ::-1]
    assert geometry.kl(geometry.from_mixed(marginals, q), q) < 1e-15


def test_coordinates_and_leaves():
    at, leaves = geometry.point(Q), geometry.foliation(Q)
    theta, eta = (pd.Series(values, at.family.names)[::-1] for values in (at.theta, at.eta))
    for found in (
        geometry.from_theta(theta.to_dict(), like=Q),
        geometry.from_eta(eta, like=Q),
        leaves.from_mixed(MEANS[::-1], theta[:3]),
    ):
        assert_allclose(geometry.theta(found), at.theta, atol=1e-9)
    with pytest.raises(InputError, match="match nothing"):
        leaves.A({"a": 0.1, "b": 0.1, "z": 0.1})


def test_a_table_of_statistics_names_its_states_and_columns():
    table = pd.DataFrame({"x": [1, 2, 3], "square": [1, 4, 9]}, list("pqr"))
    family = geometry.ExponentialFamily(table, names=["square", "x"], log_base={"r": 0, "q": 1, "p": 0})
    assert_allclose(family.origin.probabilities, np.exp([0, 1, 0]) / (2 + np.e))
    assert_allclose(family.from_probabilities(pd.Series(list("rrrqqp")).value_counts()).eta, [6, 7 / 3])


def test_a_model_with_its_names_in_another_order_is_not_placed_in_a_family():
    other = Ising(Q.couplings, Q.fields, names="cba")
    for p in (other, geometry.point(other)):
        with pytest.raises(InputError, match="same order"):
            geometry.kl(geometry.point(Q), p)


def test_a_chart_takes_its_coordinates_by_symbol_or_name():
    chart = geometry.expectation_chart(2)
    by_symbol = dict(zip(chart.coordinates[::-1], [0.3, 0.2, 0.1], strict=True))
    assert (
        chart.at(by_symbol) == chart.at({"m_1": 0.2, "m_0": 0.1, "eta_0_1": 0.3}) == chart.at([0.1, 0.2, 0.3])
    )
