"""A model against its data, in units of the sampling error."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from infogeo import Exact, Ising, Plefka, Pseudolikelihood, ensembles, fit, plot, sample
from infogeo.inverse import agreement
from infogeo.inverse.result import coupling_values
from tests.inverse.helpers import common_drive, exact_errors, moments_of


def test_the_true_model_is_off_by_one_standard_error():
    model, scores = ensembles.sk(12, 0.5, field=1), []
    for seed in range(10):
        compared = replace(fit(sample(model, 3000, seed=seed), Plefka(1)), model=model).agreement()
        scores.append([compared.mean_z, compared.covariance_z])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.15)


@pytest.mark.parametrize("sampled", [False, True])
def test_a_phase_far_from_the_data_is_seen(sampled, monkeypatch):
    data = common_drive(20_000, 25)
    fitted = fit(data, Pseudolikelihood(), penalty=6)
    monkeypatch.setattr(agreement, "EXACT_SECONDS", 0 if sampled else 10)
    compared = pickle.loads(pickle.dumps(fitted.agreement()))
    assert compared.agrees is False
    assert "does NOT" in str(compared)
    assert compared.mean_z == pytest.approx(exact_errors(fitted.model, data)[0], rel=0.05)
    assert compared.activity.argmax() > 20
    assert compared.data_activity[0] == pytest.approx((~data.any(axis=1)).mean())


@pytest.mark.parametrize("sampled", [False, True])
def test_activity_counts_the_spins_at_plus_one(sampled, monkeypatch):
    monkeypatch.setattr(agreement, "EXACT_SECONDS", 0 if sampled else 10)
    compared = fit(sample(Ising({}, [1.0, 1.0, -0.5]), 5000)).agreement()
    np.testing.assert_allclose(compared.activity, compared.data_activity, atol=0.02)
    assert compared.activity @ np.arange(4) == pytest.approx((1 + compared.means).sum() / 2, abs=0.01)


def test_moments_with_no_count_have_no_sampling_error():
    compared = fit(moments_of(ensembles.sk(4)), Exact()).agreement()
    assert (compared.mean_z, compared.agrees, compared.data_activity) == (None, None, None)
    assert len(plot.agreement(compared).axes) == 3


def test_the_picture_holds_the_moments_of_both():
    fitted = fit(sample(ensembles.sk(5), 500), Plefka(1))
    compared = fitted.agreement()
    data, model = compared.plot().axes[0].lines[0].get_data()
    assert (data.tolist(), model.tolist()) == (fitted.moments.means.tolist(), compared.means.tolist())


@pytest.mark.parametrize(("states", "count", "evenness"), [(3, 2000, 5), (8, 500, 0.5)])
def test_independent_potts_variables_lie_at_the_noise_floor(states, count, evenness):
    random = np.random.default_rng(0)
    data = np.array([random.choice(states, count, p=p) for p in random.dirichlet([evenness] * states, 12)]).T
    fitted, upper = fit(data, Pseudolikelihood(), site="potts", l1=1.5), np.triu_indices(12, 1)
    assert np.median(coupling_values(fitted.model)[upper] / fitted._noise_floors(*upper)) == pytest.approx(
        1, abs=0.3
    )
    assert "noise floor" in str(fitted.table())
